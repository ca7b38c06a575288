import { ByteWriter } from '../../../../writer/bytes.js';
import { InputError } from '../../../read/errors.js';
import type { WasmModule } from '../../../read/wasm/module.js';
import { SECTION } from '../../../read/wasm/sections.js';
import { type SectionEdits, writeSized } from '../../../wasm/edit-module.js';

import { narrowTable, needsNarrowTable } from '../narrow-table.js';
import { place, WASM_PAGE_SIZE } from './placement.js';

/** Exports that the host adds. */
export const ADDED = { memory: 'redwarf.memory', start: 'redwarf.start' };

const EXPORT_KIND = { function: 0, memory: 2 };
const ENTRY_POINTS = ['_start', 'main', '__main_argc_argv', '__main_void', '_initialize'];

export const NOT_A_PROGRAM =
  'the module exports neither _start nor main. Debug a library in its application: ' +
  'gdb --args node --import redwarf/register app.js';

/** The name of the export that runs the program; none if its start function is all that there is to run. */
export function entryPoint(module: WasmModule): string | undefined {
  const functions = module.exports.filter(({ kind }) => kind === 'function').map(({ name }) => name);
  const entry = ENTRY_POINTS.find((name) => functions.includes(name));
  if (entry || module.open(SECTION.start)) return entry;
  throw new InputError(NOT_A_PROGRAM);
}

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
  if (module.memories.length > 0) added.push([ADDED.memory, EXPORT_KIND.memory, 0]);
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

/** Puts a C `argv` in pages of its own, and returns its address. */
function placeArguments(memory: WebAssembly.Memory, args: string[]): number {
  const base = memory.buffer.byteLength;
  const out = new ByteWriter().bytes(new Uint8Array(4 * (args.length + 1)));
  args.forEach((arg, index) => {
    out.patchU32(4 * index, base + out.length);
    out.cString(arg);
  });
  memory.grow(Math.ceil(out.length / WASM_PAGE_SIZE));
  new Uint8Array(memory.buffer).set(out.view(), base);
  return base;
}

function mainArguments(module: WasmModule, name: string, exports: WebAssembly.Exports, args: string[]): unknown[] {
  const { params } = module.signature(module.exports.find((item) => item.name === name)?.index ?? 0);
  const [limits] = module.memories;
  const takesArgv = params.join() === 'i32,i32' && limits && !limits.is64 && limits.max !== limits.min;
  if (takesArgv) return [args.length, placeArguments(exports[ADDED.memory] as WebAssembly.Memory, args)];
  return params.map((type) => (type === 'i64' ? 0n : 0));
}

/** Returns the exit code, unless the program exits by itself. */
export function runProgram(module: WasmModule, exports: WebAssembly.Exports, args: string[]): number {
  const name = entryPoint(module);
  if (name === undefined) return 0;
  if (name.includes('main')) callIfExported(exports, '_initialize' in exports ? '_initialize' : '__wasm_call_ctors');
  return Number(callIfExported(exports, name, ...mainArguments(module, name, exports, args)) ?? 0) & 0xff;
}
