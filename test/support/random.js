/** A small seeded generator (xorshift32), so that a failing property test fails again. */
export function seededRandom(seed) {
  let state = Math.imul(seed + 1, 0x9e3779b1) || 1;
  const u32 = () => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return state >>> 0;
  };
  const below = (limit) => Math.floor((u32() / 2 ** 32) * limit);
  return {
    u32,
    u64: () => (BigInt(u32()) << 32n) | BigInt(u32()),
    /** An integer from 0 up to, but not including, `limit`. */
    below,
    /** An integer from `low` to `high`, both included. */
    between: (low, high) => low + below(high - low + 1),
    chance: (probability) => u32() / 2 ** 32 < probability,
    pick: (items) => items[below(items.length)],
    bytes: (length) => Uint8Array.from({ length }, () => below(256)),
    shuffled(items) {
      const result = [...items];
      for (let last = result.length - 1; last > 0; last--) {
        const other = below(last + 1);
        [result[last], result[other]] = [result[other], result[last]];
      }
      return result;
    },
  };
}
