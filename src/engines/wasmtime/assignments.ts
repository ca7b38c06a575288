/**
 * Cranelift labels values, not locals: a label follows the last value to be *defined* in the order of the code, which
 * need not be the one that the local holds. This finds the stretches of code where the two must agree.
 */
import type { MapValue } from '../../map/types.js';
import type { NativeOffset } from '../../read/offsets.js';
import { floorIndex } from '../../read/search.js';
import type { CompiledFunction } from './function.js';
import { MARK } from './outline.js';

export interface Place {
  from: NativeOffset;
  to: NativeOffset;
  at: MapValue;
}

export class Assignments {
  /** By local: how often it is set, counting a parameter's arrival. */
  private readonly counts: number[];
  /** The locals that are ever given a copy of an older value, whose label would start too early. */
  private readonly copies = new Set<number>();
  private readonly parameterCount: number;

  constructor(private readonly compiled: CompiledFunction) {
    const { module, outline, body, localTypes } = compiled;
    const { marks } = outline;
    this.parameterCount = module.signature(body.index).params.length;
    this.counts = localTypes.map((_, local) => Number(local < this.parameterCount));
    for (let offset = body.start; offset < body.end; offset++) {
      if ((marks[offset] & MARK.assignment) === 0) continue;
      const local = outline.assignedAt(offset);
      this.counts[local]++;
      if (marks[offset] & MARK.copy) this.copies.add(local);
    }
  }

  /** Whether any of the local's labels can be relied on. */
  isTraceable(local: number): boolean {
    return this.counts[local] > 0 && !this.copies.has(local);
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

  /** Whether the row's instruction makes a value that goes straight into the local. */
  private defines(row: number, local: number): boolean {
    const { outline, owners, body } = this.compiled;
    return owners[row] > body.start && outline.assignedAt(outline.instructionAfter(owners[row])) === local;
  }

  /** Follows the rows after a definition up to a join, a step backwards or the local's next value. */
  private endOfStraightCode(local: number, definition: number): NativeOffset {
    const { starts, owners, outline } = this.compiled;
    let offset = definition === 0 ? owners[0] : outline.instructionAfter(owners[definition]);
    let row = definition + 1;
    for (; row < owners.length && owners[row] >= offset; row++) {
      // An assignment may have no code, as that of a constant which is folded into its users.
      while (offset < owners[row]) {
        if (outline.marks[++offset] & MARK.join || outline.assignedAt(offset) === local) return starts[row];
      }
      if (this.defines(row, local)) return starts[row] + 1;
    }
    return starts[row];
  }
}
