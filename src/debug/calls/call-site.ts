// A stopped thread, as the place from which the debugger calls a guest's function.
import { closeSync, openSync, readFileSync, readlinkSync, readSync, writeSync } from 'node:fs';
import { BLOCK, GATE } from '../../engines/shared/call-gate.js';
import type { FiledRecord, NativeFunction } from '../../engines/shared/call-record.js';
import { PAGE_SIZE } from '../../jit/native.js';
import type { MapValue } from '../../map/types.js';
import type { Body } from '../../read/wasm/module.js';
import { type BlockLayout, layOutBlock } from './block.js';
import type { Guest } from './guest.js';
import type { Guests } from './guests.js';
import { reachBelowStackPointer } from './linear-stack.js';
import { Refusal } from './refusal.js';
import { describingFunction } from './signatures.js';

/** The registers are those at the stop, before the debugger changed any. */
export interface StoppedThread {
  tid: number;
  pc: number;
  sp: number;
  fp: number;
  /** V8 keeps its roots in these. */
  r13: bigint | string;
  r14: bigint | string;
}

export const STACK_ALIGNMENT = 16;
/** Where a frame of Liftoff's has its instance. */
const CONTEXT_SLOT = -16;

const NO_ENGINE = 'calls need the Node engine or wasm2c, on x86-64, in a program that redwarf debug has started';
const IN_ENGINE = "the thread is stopped inside the engine. Stop in the program's own code, and call from there";

function withMemory<T>(tid: number, work: (file: number) => T): T {
  const file = openSync(`/proc/${tid}/mem`, 'r+');
  try {
    return work(file);
  } finally {
    closeSync(file);
  }
}

/** Zeros where there is nothing to read. */
export function readHost(tid: number, address: number, size: number): Buffer {
  const bytes = Buffer.alloc(size);
  try {
    withMemory(tid, (file) => readSync(file, bytes, 0, size, address));
  } catch {
    // The address came from a frame that was not what it seemed.
  }
  return bytes;
}

export function writeHost(tid: number, address: number, bytes: Uint8Array): void {
  withMemory(tid, (file) => writeSync(file, bytes, 0, bytes.length, address));
}

function programAddress(tid: number): number {
  const path = readlinkSync(`/proc/${tid}/exe`);
  const line = readFileSync(`/proc/${tid}/maps`, 'utf8')
    .split('\n')
    .find((line) => line.endsWith(` ${path}`));
  return Number.parseInt(line ?? '0', 16);
}

/** A module's code in one process. */
export class LoadedGuest {
  private readonly shift: number;

  constructor(
    private readonly guests: Guests,
    readonly record: FiledRecord,
    tid: number,
  ) {
    this.shift = record.isRelative ? programAddress(tid) : 0;
  }

  /** The one with code at that address. A program that has its guest linked in has it at any address. */
  static at(guests: Guests, tid: number, address: number): LoadedGuest | undefined {
    const all = guests.records.map((record) => new LoadedGuest(guests, record, tid));
    return all.find((loaded) => loaded.record.isRelative || loaded.functionAround(address));
  }

  get guest(): Guest {
    return this.guests.of(this.record);
  }

  hostAddress(address: number): number {
    return address + this.shift;
  }

  functionAround(address: number): NativeFunction | undefined {
    const own = address - this.shift;
    return this.record.functions.find(([, start, size]) => start <= own && own < start + size);
  }

  /** The index of the function that starts there. */
  functionAt(address: number): number | undefined {
    const [index, start] = this.functionAround(address) ?? [];
    return start === address - this.shift ? index : undefined;
  }

  entryOf(index: number | undefined): number | undefined {
    const address = this.record.functions.find(([own]) => own === index)?.[1];
    return address && this.hostAddress(address);
  }
}

export class CallSite {
  readonly loaded: LoadedGuest;
  readonly guest: Guest;
  readonly gate: number;
  /** The host address of guest address 0. */
  readonly base: number;
  private readonly context: number;

  /** Throws a `Refusal` where no call can be made. */
  constructor(
    guests: Guests,
    readonly thread: StoppedThread,
  ) {
    const loaded = LoadedGuest.at(guests, thread.tid, thread.pc);
    if (!loaded) throw new Refusal(guests.records.length > 0 ? IN_ENGINE : NO_ENGINE);
    const { context, memories, gate } = loaded.record;
    this.loaded = loaded;
    this.guest = loaded.guest;
    this.gate = loaded.hostAddress(gate);
    this.context = context ? this.evaluate(context) : this.contextOfFrame();
    this.base = memories?.[0] ? this.evaluate(memories[0].base) : 0;
    const hasMemory = !memories?.[0] || (this.base > 0 && (context || this.base % PAGE_SIZE === 0));
    if (!hasMemory || !readHost(thread.tid, this.gate, GATE.length).equals(GATE)) throw new Refusal(IN_ENGINE);
  }

  /** The host address of the guest's stack pointer, if it has one. */
  get stackPointer(): number | undefined {
    const index = this.guest.stackPointer;
    const at = this.loaded.record.globals?.find((global) => global.index === index)?.at;
    return at && typeof at === 'object' && 'load' in at ? this.evaluate(at.load) + (at.offset ?? 0) : undefined;
  }

  /** The guest address below which the stack is free. It is 0 without a stack. */
  get freeStack(): number {
    const { stackPointer, guest, thread } = this;
    if (stackPointer === undefined) return 0;
    const { module } = guest;
    const [innermost] = this.loaded.functionAround(thread.pc) ?? [];
    const body = innermost === undefined ? undefined : (module.body(innermost) as Body);
    const reach = body ? reachBelowStackPointer(module, body, guest.stackPointer as number) : 0;
    const top = this.readNumber(stackPointer, guest.pointerSize) - reach;
    return Math.max(0, top - (top % STACK_ALIGNMENT));
  }

  /** The function that a pointer stands for. */
  functionInSlot(slot: number): number {
    const index = this.guest.table.get(slot);
    if (index === undefined) throw new Refusal(`no function is known at ${slot} in the table`);
    // The pointer's type may have structures, of which the function's Wasm type tells nothing.
    if (!this.guest.isDescribed(describingFunction(this.guest, index)))
      throw new Refusal(`${this.guest.nameOf(index)} has no debug information, and can be called only by its name`);
    return index;
  }

  /** The function at a position in the virtual table of the object at a guest address. */
  virtualFunction(object: number, position: number): number {
    const size = this.guest.pointerSize;
    const table = this.readNumber(this.base + object, size);
    return this.functionInSlot(this.readNumber(this.base + table + position * size, size));
  }

  /** The gate's block for a call of a function, without the arguments. */
  block(index: number): BlockLayout {
    const { guest, thread, loaded } = this;
    const target = loaded.entryOf(index);
    if (target === undefined) throw new Refusal('the host provides it');
    const layout = layOutBlock(guest.signature(index), guest.pointerSize, loaded.record.convention);
    const words = [
      [BLOCK.target, target],
      [BLOCK.frame, thread.fp],
      [BLOCK.r13, thread.r13],
      [BLOCK.r14, thread.r14],
      [layout.contextAt, this.context],
    ] as const;
    for (const [at, word] of words) layout.bytes.writeBigUInt64LE(BigInt(word), at);
    return layout;
  }

  readNumber(address: number, size: number): number {
    return readHost(this.thread.tid, address, size).readUIntLE(0, Math.min(size, 6));
  }

  /** At a function's very start, the frame is still its caller's. */
  private contextOfFrame(): number {
    const { loaded, thread } = this;
    const [, start, , ready] = loaded.functionAround(thread.pc) as NativeFunction;
    const isCalled = thread.pc === start && loaded.functionAround(this.readNumber(thread.sp, 8));
    if (!isCalled && thread.pc < start + ready) throw new Refusal('the innermost frame is not set up yet. Step first');
    return this.readNumber(thread.fp + CONTEXT_SLOT, 8);
  }

  private evaluate(value: MapValue): number {
    if (value === 'context') return this.context;
    if (typeof value === 'object' && 'address' in value) return this.loaded.hostAddress(Number(value.address));
    if (typeof value === 'object' && 'load' in value)
      return this.readNumber(this.evaluate(value.load) + (value.offset ?? 0), 8);
    throw new Refusal(NO_ENGINE);
  }
}
