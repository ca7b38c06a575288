/** A set of offsets, as flat `[from, to)` pairs that ascend and do not touch. */
export type Ranges = number[];

/** Adds a range that starts no earlier than the last one does. */
export function append(ranges: Ranges, from: number, to: number): void {
  if (from >= to) return;
  const last = ranges.length - 1;
  if (last < 0 || ranges[last] < from) ranges.push(from, to);
  else if (ranges[last] < to) ranges[last] = to;
}

/** The set that any flat pairs cover. */
export function normalize(pairs: readonly number[]): Ranges {
  const ranges: Ranges = [];
  for (let i = 0; i < pairs.length; i += 2) {
    if (i > 0 && pairs[i] < pairs[i - 2]) return normalize(sortedByStart(pairs));
    append(ranges, pairs[i], pairs[i + 1]);
  }
  return ranges;
}

function sortedByStart(pairs: readonly number[]): number[] {
  const starts: number[] = [];
  for (let i = 0; i < pairs.length; i += 2) starts.push(i);
  const sorted: number[] = [];
  for (const i of starts.sort((a, b) => pairs[a] - pairs[b])) sorted.push(pairs[i], pairs[i + 1]);
  return sorted;
}

/** The position of the first pair that ends after `offset`. */
export function firstEndingAfter(pairs: readonly number[], offset: number): number {
  let low = 0;
  for (let high = pairs.length >> 1; low < high; ) {
    const middle = (low + high) >>> 1;
    if (pairs[2 * middle + 1] <= offset) low = middle + 1;
    else high = middle;
  }
  return 2 * low;
}

/** Appends the part of `[from, to)` that is in `set`. */
export function clip(set: Ranges, from: number, to: number, out: Ranges): void {
  for (let i = firstEndingAfter(set, from); i < set.length && set[i] < to; i += 2) {
    append(out, Math.max(from, set[i]), Math.min(to, set[i + 1]));
  }
}

/** Quickest when `small` is the smaller set. */
export function intersect(small: Ranges, large: Ranges): Ranges {
  if (small.length === 2 && large.length === 2) {
    const from = Math.max(small[0], large[0]);
    const to = Math.min(small[1], large[1]);
    return from < to ? [from, to] : [];
  }
  const out: Ranges = [];
  for (let i = 0; i < small.length; i += 2) clip(large, small[i], small[i + 1], out);
  return out;
}

/** Removes `wanted` from `free`, and returns the part of it that was there. */
export function take(free: Ranges, wanted: Ranges): Ranges {
  const taken = intersect(wanted, free);
  for (let i = 0; i < taken.length; i += 2) {
    const from = taken[i];
    const to = taken[i + 1];
    const at = firstEndingAfter(free, from);
    if (free[at] < from && to < free[at + 1]) free.splice(at + 1, 0, from, to);
    else if (free[at] < from) free[at + 1] = from;
    else if (to < free[at + 1]) free[at] = to;
    else free.splice(at, 2);
  }
  return taken;
}
