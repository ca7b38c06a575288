import { ByteWriter } from '../../../../writer/bytes.js';
import type { WasmModule } from '../../../read/wasm/module.js';
import { SECTION } from '../../../read/wasm/sections.js';
import { type SectionEdits, writeSized } from '../../../wasm/edit-module.js';
import { entryPoint } from '../entry-point.js';
import { wasiMemory } from '../imports.js';
import { place, WASM_PAGE_SIZE } from '../placement.js';
import { narrowTable, needsNarrowTable } from './narrow-table.js';

/** Exports that the host adds. */
export const ADDED = { memory: 'redwarf.memory', start: 'redwarf.start' };

const EXPORT_KIND = { function: 0, memory: 2 };

/** A position-independent module may define its memory, and then sizes it for its data alone. */
function roomForPlacement(module: WasmModule): [number, Uint8Array][] {
  const pages = place(module)?.pages;
  const old = module.open(SECTION.memory);
  if (!pages || !old) return [];
  const out = new ByteWriter().uleb(old.uleb()).u8(old.u8()).uleb(Math.max(old.uleb(), pages));
  return [[SECTION.memory, out.copy(old.bytes, old.pos, old.end).view()]];
}

/** Exports the memory, which WASI needs, and the start function, which has to wait until WASI has it. */
export function hostEdits(module: WasmModule): SectionEdits {
  const start = module.open(SECTION.start)?.uleb();
  const added: [string, number, number][] = [];
  if (module.memories.length > 0) added.push([ADDED.memory, EXPORT_KIND.memory, wasiMemory(module)]);
  if (start !== undefined) added.push([ADDED.start, EXPORT_KIND.function, start]);
  const old = module.open(SECTION.export);
  const out = new ByteWriter().uleb((old?.uleb() ?? 0) + added.length);
  if (old) out.copy(old.bytes, old.pos, old.end);
  for (const [name, kind, index] of added) writeSized(out, Buffer.from(name)).u8(kind).uleb(index);
  return new Map([
    [SECTION.export, out.view()],
    [SECTION.start, null],
    ...roomForPlacement(module),
    ...(needsNarrowTable(module) ? narrowTable(module) : []),
  ]);
}

export function callIfExported(exports: WebAssembly.Exports, name: string, ...args: unknown[]): unknown {
  const exported = exports[name];
  return typeof exported === 'function' ? exported(...args) : undefined;
}

/** Puts a C `argv` in pages of its own, and returns its address. Each character is a byte. */
function placeArguments(memory: WebAssembly.Memory, args: string[]): number {
  const base = memory.buffer.byteLength;
  const out = new ByteWriter().bytes(new Uint8Array(4 * (args.length + 1)));
  args.forEach((arg, index) => {
    out.patchU32(4 * index, base + out.length);
    out.bytes(Buffer.from(arg, 'latin1')).u8(0);
  });
  memory.grow(Math.ceil(out.length / WASM_PAGE_SIZE));
  new Uint8Array(memory.buffer).set(out.view(), base);
  return base;
}

/** Returns the exit code, unless the program exits by itself. */
export function runProgram(module: WasmModule, exports: WebAssembly.Exports, args: string[]): number {
  const { calls, main, takesArgv } = entryPoint(module);
  let status: unknown;
  for (const call of calls) {
    const values =
      call === main && takesArgv
        ? [args.length, placeArguments(exports[ADDED.memory] as WebAssembly.Memory, args)]
        : module.signature(call.index).params.map((type) => (type === 'i64' ? 0n : 0));
    const result = callIfExported(exports, call.name, ...values);
    if (call === main) status = result;
  }
  return Number(status ?? 0) & 0xff;
}
