// `--core`: a core dump, served as a program that has stopped.
import { InputError } from '../../../../read/errors.js';
import { type CoreDump, type DumpedFrame, readCoreDump } from '../../../../read/wasm/core-dump.js';
import type { WasmModule } from '../../../../read/wasm/module.js';
import type { Launcher } from '../../../engine.js';
import type { Layout, Machine } from '../../../shared/machine/machine.js';
import { describe } from '../../image.js';
import { instrument } from '../../instrument.js';
import { readRequested } from '../../prepare.js';
import { noChannel } from '../../rewrite/channel.js';
import { deadLink, type Remains } from './dead-link.js';
import { instrumentedRemains } from './instrumented.js';
import { plainLayout, plainRemains } from './plain.js';

/** Wasmtime's default. */
const MOST_FRAMES = 20;

function remarks(module: WasmModule, frames: DumpedFrame[]): string[] {
  const isWhole = module.exports.some(
    ({ kind, index }) => kind === 'function' && index === frames.at(-1)?.functionIndex,
  );
  return [
    'this dump has no local variables: that of a module from "redwarf instrument" has them',
    ...(isWhole || frames.length < MOST_FRAMES
      ? []
      : ['it lacks the outer frames too: give wasmtime -D max-backtrace=N']),
  ];
}

/** The innermost instance on the stack that is the module's. */
function findRemains(module: WasmModule, layout: Layout, { threads }: CoreDump): { layout: Layout; remains: Remains } {
  const [stack] = threads;
  for (const instance of new Set(stack.map((frame) => frame.instance))) {
    const whole = instrumentedRemains(module, layout, instance);
    if (whole) return { layout, remains: whole };
    const frames = stack.filter((frame) => frame.instance === instance);
    const remains = plainRemains(module, instance, frames);
    if (!remains) continue;
    for (const remark of remarks(module, frames)) console.error(`redwarf: ${remark}`);
    return { layout: plainLayout(module, layout, frames), remains };
  }
  throw new InputError('core dump: it is of another module or build, or another release of redwarf instrumented that');
}

/** Its errors are then the dump's, and not the module's. */
function readingDump<T>(read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw error instanceof InputError ? new InputError(error.message, 'artifact') : error;
  }
}

export const dumpLauncher =
  (bytes: Uint8Array): Launcher =>
  async (request) => {
    const dump = readingDump(() => readCoreDump(bytes));
    const { module, debugInfo, options } = readRequested(request);
    const instrumented = instrument(module, debugInfo, { store: 'memory', channel: noChannel });
    const { layout, remains } = readingDump(() => findRemains(module, instrumented.layout, dump));
    if (module.memories.length > 0 && remains.memory.size === 0) console.error('redwarf: this dump has no memory');
    const start: Machine['start'] = async (run) => {
      run.connect(deadLink(layout, remains));
      return { ended: new Promise(() => {}), kill() {} };
    };
    const image = { ...describe(module, debugInfo, layout, options), name: request.modulePath };
    return { program: '', args: [], machine: { images: [image], start, isStarted: true } };
  };
