/** Address ranges as flat `[from, to)` pairs. The functions here take and give them sorted and apart. */
export type Ranges = number[];

export const EVERYWHERE: Ranges = [0, Number.POSITIVE_INFINITY];

export function pairsOf(ranges: Ranges): [from: number, to: number][] {
  return Array.from({ length: ranges.length / 2 }, (_, i) => [ranges[2 * i], ranges[2 * i + 1]]);
}

/** Adds a range that starts no earlier than the last one does. */
export function extend(ranges: Ranges, from: number, to: number): void {
  const last = ranges.length - 1;
  if (last >= 0 && ranges[last] >= from) ranges[last] = Math.max(ranges[last], to);
  else if (from < to) ranges.push(from, to);
}

/** Takes pairs in any order. */
export function normalized(pairs: Ranges): Ranges {
  const ranges: Ranges = [];
  for (const [from, to] of pairsOf(pairs).sort((a, b) => a[0] - b[0])) extend(ranges, from, to);
  return ranges;
}

export function intersect(a: Ranges, b: Ranges): Ranges {
  const ranges: Ranges = [];
  for (let i = 0, j = 0; i < a.length && j < b.length; ) {
    const from = Math.max(a[i], b[j]);
    const to = Math.min(a[i + 1], b[j + 1]);
    if (from < to) ranges.push(from, to);
    if (a[i + 1] < b[j + 1]) i += 2;
    else j += 2;
  }
  return ranges;
}

export function subtract(a: Ranges, b: Ranges): Ranges {
  return intersect(a, [0, ...b, Number.POSITIVE_INFINITY]);
}
