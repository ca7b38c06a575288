import { NO_INSTRUCTION } from '../../src/map/packed.js';
import { type CodeOffset, END } from '../../src/read/offsets.js';
import { append, type Ranges } from '../ranges.js';

/** Pieces of native code in address order, each owned by one Wasm offset. */
export interface Pieces {
  starts: Int32Array;
  ends: Int32Array;
  wasm: Int32Array;
}

/**
 * Finds the native code of a Wasm range. The pieces are cut into runs in which both sides ascend, and a tree over the
 * runs knows the lowest and highest Wasm offset below each node. A look-up takes whole subtrees at once and searches
 * only the runs that straddle its ends, so its cost follows the size of its answer, which comes out sorted.
 */
export class CodeMap {
  /** The code that some instruction owns, if that is not all of it. */
  readonly owned: Ranges | undefined;
  /** Code with no instruction counts as part of the one before it, so that it does not break scopes apart. */
  private readonly wasm: Int32Array;
  private readonly starts: Int32Array;
  private readonly ends: Int32Array;
  /** The first piece of each run, then the piece count. */
  private readonly runs: number[] = [];
  private readonly leaves: number;
  private readonly lowest: number[];
  private readonly highest: number[];
  /** Whether a node's native code has no gap. */
  private readonly solid: boolean[];

  constructor({ starts, ends, wasm }: Pieces) {
    this.starts = starts;
    this.ends = ends;
    let filled: Int32Array | undefined;
    for (let i = 0, last = NO_INSTRUCTION; i < wasm.length; i++) {
      let offset = wasm[i];
      if (offset === NO_INSTRUCTION) {
        filled ??= new Int32Array(wasm);
        offset = filled[i] = last;
      }
      if (i === 0 || offset < last || starts[i] !== ends[i - 1]) this.runs.push(i);
      last = offset;
    }
    this.wasm = filled ?? wasm;
    this.owned = filled && ownedCode(starts, ends, wasm);
    this.leaves = 1 << (32 - Math.clz32(Math.max(this.runs.length, 1) - 1));
    this.runs.push(wasm.length);
    this.lowest = new Array(2 * this.leaves).fill(END);
    this.highest = new Array(2 * this.leaves).fill(NO_INSTRUCTION);
    this.solid = new Array(2 * this.leaves).fill(true);
    this.build(1, 0, this.leaves);
  }

  /** The native code of the instructions in `[from, to)`. */
  nativeRanges(from: CodeOffset, to: CodeOffset): Ranges {
    if (this.runs.length === 2) {
      const first = firstFrom(this.wasm, from, 0, this.wasm.length);
      const end = firstFrom(this.wasm, to, first, this.wasm.length);
      return first < end ? [this.starts[first], this.ends[end - 1]] : [];
    }
    const out: Ranges = [];
    this.collect(1, 0, this.leaves, from, to, out);
    return out;
  }

  /** The lowest Wasm offset, from `offset` on, that owns code. */
  firstMapped(offset: CodeOffset, node: number = 1): CodeOffset | undefined {
    if (this.highest[node] < offset) return undefined;
    if (this.lowest[node] >= offset) return this.lowest[node];
    const { runs, wasm, leaves } = this;
    if (node >= leaves) return wasm[firstFrom(wasm, offset, runs[node - leaves], runs[node - leaves + 1])];
    return Math.min(this.firstMapped(offset, 2 * node) ?? END, this.firstMapped(offset, 2 * node + 1) ?? END);
  }

  private build(node: number, firstRun: number, span: number): void {
    const { runs, lowest, highest, solid } = this;
    if (firstRun >= runs.length - 1) return;
    if (span === 1) {
      lowest[node] = this.wasm[runs[firstRun]];
      highest[node] = this.wasm[runs[firstRun + 1] - 1];
      return;
    }
    const middle = firstRun + (span >> 1);
    this.build(2 * node, firstRun, span >> 1);
    this.build(2 * node + 1, middle, span >> 1);
    lowest[node] = Math.min(lowest[2 * node], lowest[2 * node + 1]);
    highest[node] = Math.max(highest[2 * node], highest[2 * node + 1]);
    const joined = middle >= runs.length - 1 || this.starts[runs[middle]] === this.ends[runs[middle] - 1];
    solid[node] = joined && solid[2 * node] && solid[2 * node + 1];
  }

  private collect(node: number, firstRun: number, span: number, from: number, to: number, out: Ranges): void {
    const lowest = this.lowest[node];
    const highest = this.highest[node];
    if (highest < from || lowest >= to) return;
    const whole = lowest >= from && highest < to && this.solid[node];
    if (!whole && span > 1) {
      const half = span >> 1;
      this.collect(2 * node, firstRun, half, from, to, out);
      this.collect(2 * node + 1, firstRun + half, half, from, to, out);
      return;
    }
    let first = this.runs[firstRun];
    let end = this.runs[Math.min(firstRun + span, this.runs.length - 1)];
    if (lowest < from) first = firstFrom(this.wasm, from, first, end);
    if (highest >= to) end = firstFrom(this.wasm, to, first, end);
    if (first < end) append(out, this.starts[first], this.ends[end - 1]);
  }
}

/** `lowerBound` for this one kind of array: the shared one meets too many kinds to be compiled well. */
function firstFrom(sorted: Int32Array, value: number, low: number, high: number): number {
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (sorted[middle] < value) low = middle + 1;
    else high = middle;
  }
  return low;
}

function ownedCode(starts: Int32Array, ends: Int32Array, wasm: Int32Array): Ranges {
  const owned: Ranges = [];
  for (let i = 0; i < wasm.length; i++) if (wasm[i] !== NO_INSTRUCTION) append(owned, starts[i], ends[i]);
  return owned;
}
