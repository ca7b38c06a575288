/**
 * Cranelift labels values, not locals: a label follows the last value to be *defined* in the order of the code, which
 * need not be the one that the local holds. This finds the stretches of code where the two must agree.
 */
import type { MapValue } from '../../map/types.js';
import type { CodeOffset, NativeOffset } from '../../read/offsets.js';
import { floorIndex } from '../../read/search.js';
import { InstructionReader, OP } from '../../read/wasm/instructions.js';
import type { CompiledFunction } from './function.js';

export interface Place {
  from: NativeOffset;
  to: NativeOffset;
  at: MapValue;
}

/** After these, the value on top of the stack is one that was defined elsewhere. */
const PASS_ON = new Uint8Array(256).fill(1, OP.nop, OP.brTable);
for (const opcode of [OP.localGet, OP.localSet, OP.localTee, OP.globalSet, OP.drop]) PASS_ON[opcode] = 1;
PASS_ON.fill(1, 0x36, OP.memorySize);

const isJoin = (opcode: number): boolean => opcode === OP.loop || opcode === OP.end || opcode === OP.else;

export class Assignments {
  /** By local: how often it is set, counting a parameter's arrival. */
  private readonly counts: Uint32Array;
  /** By local: whether it is ever given a copy of an older value, whose label would start too early. */
  private readonly copies: Uint8Array;
  /** By offset in the body: 1 + the local that the instruction's result goes straight into. */
  private readonly targets: Uint32Array;
  /** By offset in the body: how many joins of control flow come before it. */
  private readonly joins: Uint32Array;
  private readonly parameterCount: number;

  constructor(private readonly compiled: CompiledFunction) {
    const { module, body, localTypes } = compiled;
    this.parameterCount = module.signature(body.index).params.length;
    this.counts = new Uint32Array(localTypes.length).fill(1, 0, this.parameterCount);
    this.copies = new Uint8Array(localTypes.length);
    this.targets = new Uint32Array(body.end - body.start);
    this.joins = new Uint32Array(body.end - body.start);
    let producer = -1;
    let joins = 0;
    for (const reader = new InstructionReader(module, body); reader.next(); ) {
      const { opcode, immediate } = reader;
      const offset = reader.offset - body.start;
      if (isJoin(opcode)) joins++;
      this.joins[offset] = joins;
      if (opcode === OP.localSet || opcode === OP.localTee) {
        this.counts[immediate]++;
        if (producer < 0) this.copies[immediate] = 1;
        else this.targets[producer] = immediate + 1;
      }
      producer = PASS_ON[opcode] ? -1 : offset;
    }
  }

  /** Whether any of the local's labels can be relied on. */
  isTraceable(local: number): boolean {
    return this.counts[local] > 0 && this.copies[local] === 0;
  }

  /** The parts of a label's places, in ascending order, where they hold the local. */
  certain(local: number, places: Place[]): Place[] {
    const once = this.counts[local] === 1;
    let until = 0;
    if (local < this.parameterCount) until = once ? Infinity : this.endOfStraightCode(local, 0);
    const certain: Place[] = [];
    for (const place of places) {
      if (place.from >= until) {
        const row = floorIndex(this.compiled.starts, place.from - 1);
        if (row < 0 || !this.defines(row, local)) continue;
        until = once ? Infinity : this.endOfStraightCode(local, row);
      }
      if (place.from < until) certain.push(place.to > until ? { ...place, to: until } : place);
    }
    return certain;
  }

  private offsetOf(row: number): CodeOffset {
    return this.compiled.owners[row] - this.compiled.body.start;
  }

  private defines(row: number, local: number): boolean {
    return this.targets[this.offsetOf(row)] === local + 1;
  }

  /** Follows the rows after a definition up to a join, a step backwards or the local's next value. */
  private endOfStraightCode(local: number, definition: number): NativeOffset {
    const { starts, owners } = this.compiled;
    let offset = this.offsetOf(definition);
    const joins = this.joins[offset];
    let row = definition + 1;
    for (; row < owners.length; row++) {
      const next = this.offsetOf(row);
      if (next < offset || this.joins[next] !== joins) break;
      // A producer may have no code of its own, as a constant that is folded into its users.
      while (++offset < next) if (this.targets[offset] === local + 1) return starts[row];
      offset = next;
      if (this.defines(row, local)) return starts[row] + 1;
    }
    return starts[row];
  }
}
