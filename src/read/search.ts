/** The first index in `[low, high)` of an ascending array whose value is at least `value`, else `high`. */
export function lowerBound(
  sorted: ArrayLike<number>,
  value: number,
  low: number = 0,
  high: number = sorted.length,
): number {
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (sorted[middle] < value) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** The last index in `[low, high)` of an ascending array of integers whose value is at most `value`, else `low - 1`. */
export function floorIndex(
  sorted: ArrayLike<number>,
  value: number,
  low: number = 0,
  high: number = sorted.length,
): number {
  return lowerBound(sorted, value + 1, low, high) - 1;
}
