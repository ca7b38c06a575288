const GOLDEN_RATIO = 0x9e3779b1 | 0;
const INITIAL_BITS = 8;

export const hashOf = (key: number, bits: number): number => Math.imul(key, GOLDEN_RATIO) >>> (32 - bits);

/** A hash map from offsets to offsets. It holds an item for each entry written, where `Map` costs several times more. */
export class IntMap {
  private bits = INITIAL_BITS;
  /** Pairs of key + 1 and value; 0 marks a free pair. */
  private slots = new Int32Array(2 << INITIAL_BITS);
  private size = 0;

  /** The value, or -1. */
  get(key: number): number {
    const at = this.find(key + 1);
    return this.slots[at] === 0 ? -1 : this.slots[at + 1];
  }

  /** Sets the value, and returns the one before, or -1. */
  exchange(key: number, value: number): number {
    const { slots } = this;
    const at = this.find(key + 1);
    const isNew = slots[at] === 0;
    const before = isNew ? -1 : slots[at + 1];
    slots[at] = key + 1;
    slots[at + 1] = value;
    if (isNew && ++this.size > 1 << (this.bits - 1)) this.grow();
    return before;
  }

  private find(stored: number): number {
    const { slots } = this;
    let at = hashOf(stored, this.bits) << 1;
    while (slots[at] !== 0 && slots[at] !== stored) at = (at + 2) & (slots.length - 1);
    return at;
  }

  private grow(): void {
    const old = this.slots;
    this.bits += 2;
    this.slots = new Int32Array(2 << this.bits);
    for (let i = 0; i < old.length; i += 2) {
      if (old[i] === 0) continue;
      const at = this.find(old[i]);
      this.slots[at] = old[i];
      this.slots[at + 1] = old[i + 1];
    }
  }
}
