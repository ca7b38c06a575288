// A core dump, as `Coredump.md` of WebAssembly's tool conventions has it: a module that is never instantiated.
import { Cursor } from '../cursor.js';
import { InputError } from '../errors.js';
import { dataSegments } from './data.js';
import { WasmModule } from './module.js';
import { isWasm, SECTION } from './sections.js';

export interface DumpedFrame {
  instance: DumpedInstance;
  /** Imports counted. */
  functionIndex: number;
  /** Of the instruction, from the start of the function's body. Zero if the engine did not know. */
  offset: number;
}

export interface DumpedMemory {
  size: number;
  /** What none of these holds is zero. */
  segments: { address: number; bytes: Uint8Array }[];
}

export interface DumpedInstance {
  /** An engine may leave out a memory that is shared. */
  memories: (DumpedMemory | undefined)[];
  /** Only integers have values. */
  globals: (bigint | undefined)[];
}

export interface CoreDump {
  instances: DumpedInstance[];
  /** Each thread's frames, innermost first. */
  threads: DumpedFrame[][];
}

const PAGE_SIZE = 0x10000;
const VALUE = { missing: 0x01, i32: 0x7f, i64: 0x7e, f32: 0x7d, f64: 0x7c };

/** Each record starts with a zero, which leaves room for later versions. */
function expectVersion(cursor: Cursor): void {
  if (cursor.u8() !== 0) cursor.fail('a record of an unknown version', cursor.pos - 1);
}

function skipValue(cursor: Cursor): void {
  const type = cursor.u8();
  if (type === VALUE.i32 || type === VALUE.i64) cursor.uleb();
  else if (type === VALUE.f32 || type === VALUE.f64) cursor.skip(type === VALUE.f32 ? 4 : 8);
  else if (type !== VALUE.missing) cursor.fail('a value of an unknown type', cursor.pos - 1);
}

function readMemories(dump: WasmModule): DumpedMemory[] {
  const memories = dump.memories.map(({ min }): DumpedMemory => ({ size: min * PAGE_SIZE, segments: [] }));
  for (const { memory, address, bytes } of dataSegments(dump)) {
    if (address?.kind !== 'integer' || !(Number(address.value) + bytes.length <= memories[memory]?.size)) {
      throw new InputError('core dump: a data segment lies in no memory');
    }
    memories[memory].segments.push({ address: Number(address.value), bytes });
  }
  return memories;
}

function readInstances(dump: WasmModule, cursor: Cursor): DumpedInstance[] {
  const memories = readMemories(dump);
  const globals = dump.globals.map(({ initial }) => (initial?.kind === 'integer' ? initial.value : undefined));
  return cursor.vector(() => {
    expectVersion(cursor);
    // Its module, of which the dump has only a name.
    cursor.uleb();
    return {
      memories: cursor.vector(() => memories[cursor.uleb()]),
      globals: cursor.vector(() => globals[cursor.uleb()]),
    };
  });
}

function readThread(cursor: Cursor, instances: DumpedInstance[]): DumpedFrame[] {
  expectVersion(cursor);
  cursor.name();
  return cursor.vector(() => {
    expectVersion(cursor);
    const instance = instances[cursor.uleb()] ?? cursor.fail('a frame belongs to no instance');
    const frame = { instance, functionIndex: cursor.uleb(), offset: cursor.uleb() };
    // Its locals and its operands. Wasmtime writes none.
    for (let lists = 2; lists > 0; lists--) cursor.vector(() => skipValue(cursor));
    return frame;
  });
}

export function readCoreDump(bytes: Uint8Array): CoreDump {
  const dump = isWasm(bytes) ? new WasmModule(bytes) : undefined;
  if (!dump?.custom('core')) throw new InputError('not a Wasm core dump, such as wasmtime -D coredump=FILE writes');
  const open = (wanted: string): Cursor[] => {
    const found = dump.sections.filter(({ id, name }) => id === SECTION.custom && name === wanted);
    if (found.length === 0) throw new InputError(`core dump: it has no section named ${wanted}`);
    return found.map(({ start, end }) => new Cursor(dump.bytes, 'core dump', start, end));
  };
  const instances = readInstances(dump, open('coreinstances')[0]);
  return { instances, threads: open('corestack').map((cursor) => readThread(cursor, instances)) };
}

/** Fills `target` from an address. The range must lie within the memory. */
export function readDumpedMemory({ segments }: DumpedMemory, address: number, target: Uint8Array): void {
  target.fill(0);
  for (const { address: start, bytes } of segments) {
    const [from, to] = [Math.max(start, address), Math.min(start + bytes.length, address + target.length)];
    if (from < to) target.set(bytes.subarray(from - start, to - start), from - address);
  }
}
