import { intersect, type Ranges } from '../../../transform/ranges.js';

export { append, intersect, normalize, type Ranges } from '../../../transform/ranges.js';

export const EVERYWHERE: Ranges = [0, Number.POSITIVE_INFINITY];

export function pairsOf(ranges: Ranges): [from: number, to: number][] {
  return Array.from({ length: ranges.length / 2 }, (_, i) => [ranges[2 * i], ranges[2 * i + 1]]);
}

export function subtract(ranges: Ranges, removed: Ranges): Ranges {
  return intersect(ranges, [0, ...removed, Number.POSITIVE_INFINITY]);
}
