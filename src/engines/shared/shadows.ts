import type { ByteWriter } from '../../../writer/bytes.js';
import type { CodeOffset } from '../../read/offsets.js';
import { OP } from '../../read/wasm/instructions.js';
import type { OperandStack } from '../../read/wasm/operand-stack.js';
import type { ValueType } from '../../read/wasm/types.js';
import type { SlotRange } from './demand.js';

export type NumberType = Exclude<ValueType, 'ref'>;

/** An operand-stack value that is also in a local, from one marker until another. */
export interface Shadow {
  slot: number;
  type: NumberType;
  local: number;
  fromMarker: number;
  toMarker: number;
}

/** Writes `local.get`, `local.set` or `local.tee`, or what stands for it. */
export type LocalAccess = (opcode: number, local: number) => void;

/**
 * An engine keeps operands in registers that it does not reveal. So a value that the debugger needs is copied to an
 * added local, and taken from there when it is used, which lets `set var` change it. The stack keeps its shape.
 */
export class Shadows {
  readonly all: Shadow[] = [];
  /** The function's locals, then the added ones. */
  readonly locals: ValueType[];
  private readonly live: (Shadow | undefined)[] = [];
  /** The last starts first. */
  private readonly upcoming: SlotRange[];
  private readonly wantedUntil: CodeOffset[] = [];
  private readonly localOf = new Map<string, number>();

  constructor(
    private readonly stack: OperandStack,
    private readonly out: ByteWriter,
    wanted: SlotRange[],
    ownLocals: ValueType[],
    private readonly access: LocalAccess = (opcode, local) => out.u8(opcode).uleb(local),
  ) {
    this.upcoming = wanted.toSorted((a, b) => b.from - a.from);
    this.locals = [...ownLocals];
  }

  /** Copies the slots that are wanted here, to be visible from `marker` on, and adds their locals to `written`. */
  capture(marker: number, written: number[]): void {
    const { depth, types, instruction } = this.stack;
    const { upcoming, wantedUntil } = this;
    while (upcoming.length > 0 && upcoming[upcoming.length - 1].from <= instruction.offset) {
      const { slot, to } = upcoming.pop() as SlotRange;
      wantedUntil[slot] = Math.max(wantedUntil[slot] ?? 0, to);
    }
    let lowest = this.lowestInReach(this.stack.base);
    while (lowest < depth && (this.live[lowest] || (wantedUntil[lowest] ?? 0) <= instruction.offset)) lowest++;
    if (lowest === depth) return;
    this.unload(lowest + 1);
    this.access(OP.localTee, this.local(lowest));
    this.reload(lowest + 1);
    for (let slot = lowest; slot < depth; slot++) {
      if (this.live[slot]) continue;
      const type = types[slot] as NumberType;
      const shadow = { slot, type, local: this.local(slot), fromMarker: marker, toMarker: Infinity };
      this.live[slot] = shadow;
      this.all.push(shadow);
      written.push(shadow.local);
    }
  }

  /** Hands the current instruction its operands. Says whether a shadow ends with it, and so at `marker`. */
  consume(marker: number): boolean {
    const { depth, pops, reachable } = this.stack;
    if (this.live.length <= depth - pops) return false;
    let lowest = this.lowestInReach(depth - pops);
    while (lowest < depth && !this.live[lowest]) lowest++;
    if (reachable) {
      this.unload(lowest);
      this.reload(lowest);
    }
    const ended = this.live.splice(depth - pops).filter((shadow) => shadow !== undefined);
    for (const shadow of ended) shadow.toMarker = marker;
    return ended.length > 0;
  }

  /** No local is added for a reference, so nothing can be moved from under one. */
  private lowestInReach(floor: number): number {
    let slot = this.stack.depth;
    while (slot > floor && this.stack.types[slot - 1] !== 'ref') slot--;
    return slot;
  }

  private unload(lowest: number): void {
    for (let slot = this.stack.depth - 1; slot >= lowest; slot--) {
      if (this.live[slot]) this.out.u8(OP.drop);
      else this.access(OP.localSet, this.local(slot));
    }
  }

  private reload(lowest: number): void {
    for (let slot = lowest; slot < this.stack.depth; slot++) this.access(OP.localGet, this.local(slot));
  }

  /** The added local for what a slot holds now. */
  local(slot: number): number {
    const type = this.stack.types[slot];
    const key = type + slot;
    const local = this.localOf.get(key) ?? this.locals.push(type) - 1;
    this.localOf.set(key, local);
    return local;
  }
}
