import { InputError } from '../read/errors.js';
import { WasmModule } from '../read/wasm/module.js';
import { withSegmentMemories } from './segment-memories.js';

const FEATURES = {
  annotations: true,
  exceptions: true,
  extended_const: true,
  function_references: true,
  gc: true,
  memory64: true,
  multi_memory: true,
  relaxed_simd: true,
  tail_call: true,
  threads: true,
};

/** Runs `work` on a new wabt, whose memory goes with it. Of a complaint, the first line with a place is kept. */
async function withWabt<T>(work: (wabt: Awaited<ReturnType<typeof import('wabt')>>) => T): Promise<T> {
  const wabt = await (await import('wabt')).default();
  try {
    return work(wabt);
  } catch (error) {
    const message = error instanceof Error ? error.message : 'wabt gave up';
    const [, line, column, cause] = /^(?:(\d+):(\d+)|\w+): error: (.*)/m.exec(message) ?? [];
    const place = line ? `line ${line}, column ${column}: ` : '';
    throw new InputError(cause ? `${place}${cause}` : message.split('\n')[0]);
  }
}

/** Assembles WebAssembly text as `wat2wasm --debug-names` does. */
export function assemble(text: string): Promise<Uint8Array> {
  return withWabt((wabt) => {
    const module = wabt.parseWat('', new TextEncoder().encode(text), FEATURES);
    (module.validate as (features: object) => void)(FEATURES);
    return withSegmentMemories(module.toBinary({ write_debug_names: true }).buffer, () => module.toText({}));
  });
}

/** A core module as text, one instruction to a line. */
export function disassemble(bytes: Uint8Array): Promise<string> {
  return withWabt((wabt) => {
    // wabt reads the whole buffer behind a view.
    const module = wabt.readWasm(new Uint8Array(bytes), { ...FEATURES, readDebugNames: true });
    module.generateNames();
    module.applyNames();
    return module.toText({});
  }).catch((error: Error) => {
    if (!(error instanceof InputError)) throw error;
    const hasGcTypes = new WasmModule(bytes).types.some(({ kind }) => kind === 'struct' || kind === 'array');
    throw new InputError(`wabt cannot list this module${hasGcTypes ? ', which has GC types' : ''}: ${error.message}`);
  });
}
