import { NO_INSTRUCTION } from '../../src/map/packed.js';
import type { CodeOffset } from '../../src/read/offsets.js';
import { lowerBound } from '../../src/read/search.js';
import { append, type Ranges } from '../ranges.js';

/** Pieces of native code in address order, each owned by one Wasm offset. */
export interface Pieces {
  starts: ArrayLike<number>;
  ends: ArrayLike<number>;
  wasm: ArrayLike<number>;
}

const NOTHING = 2 ** 31 - 1;

/**
 * Finds the native code of a Wasm range. The pieces are cut into runs in which both sides ascend, and a tree over the
 * runs knows the lowest and highest Wasm offset below each node. A look-up takes whole subtrees at once and searches
 * only the runs that straddle its ends, so its cost follows the size of its answer, which comes out sorted.
 */
export class CodeMap {
  /** The code that some instruction owns, if that is not all of it. */
  readonly owned: Ranges | undefined;
  /** Code with no instruction counts as part of the one before it, so that it does not break scopes apart. */
  private readonly wasm: ArrayLike<number>;
  private readonly starts: ArrayLike<number>;
  private readonly ends: ArrayLike<number>;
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
    this.leaves = 2 ** Math.ceil(Math.log2(Math.max(this.runs.length, 1)));
    this.runs.push(wasm.length);
    this.lowest = new Array(2 * this.leaves).fill(NOTHING);
    this.highest = new Array(2 * this.leaves).fill(NO_INSTRUCTION);
    this.solid = new Array(2 * this.leaves).fill(true);
    this.build(1, 0, this.leaves);
  }

  /** The native code of the instructions in `[from, to)`. */
  nativeRanges(from: CodeOffset, to: CodeOffset): Ranges {
    const out: Ranges = [];
    this.collect(1, 0, this.leaves, from, Math.min(to, NOTHING), out);
    return out;
  }

  /** The lowest Wasm offset, from `offset` on, that owns code. */
  firstMapped(offset: CodeOffset, node: number = 1): CodeOffset | undefined {
    if (this.highest[node] < offset) return undefined;
    if (this.lowest[node] >= offset) return this.lowest[node];
    const { runs, wasm, leaves } = this;
    if (node >= leaves) return wasm[lowerBound(wasm, offset, runs[node - leaves], runs[node - leaves + 1])];
    return Math.min(this.firstMapped(offset, 2 * node) ?? NOTHING, this.firstMapped(offset, 2 * node + 1) ?? NOTHING);
  }

  private build(node: number, firstRun: number, span: number): void {
    const { runs, lowest, highest, solid } = this;
    if (firstRun >= runs.length - 1) return;
    if (span === 1) {
      lowest[node] = this.wasm[runs[firstRun]];
      highest[node] = this.wasm[runs[firstRun + 1] - 1];
      return;
    }
    const middle = firstRun + span / 2;
    this.build(2 * node, firstRun, span / 2);
    this.build(2 * node + 1, middle, span / 2);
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
    if (lowest < from) first = lowerBound(this.wasm, from, first, end);
    if (highest >= to) end = lowerBound(this.wasm, to, first, end);
    if (first < end) append(out, this.starts[first], this.ends[end - 1]);
  }
}

function ownedCode(starts: ArrayLike<number>, ends: ArrayLike<number>, wasm: ArrayLike<number>): Ranges {
  const owned: Ranges = [];
  for (let i = 0; i < wasm.length; i++) if (wasm[i] !== NO_INSTRUCTION) append(owned, starts[i], ends[i]);
  return owned;
}
