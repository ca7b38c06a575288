/** Far above any real memory, and not a number that a program is likely to have. */
const START = 0xfd5a7310;
const SIZE = 2 ** 24;
const ALIGNMENT = 16;

export interface Allocation {
  address: number;
  bytes: Buffer;
}

/**
 * Guest addresses that only the relay has, for the strings and slices that GDB makes. The program does not notice them.
 * When the room is used up, the oldest are given out again.
 */
export class BorrowedMemory {
  private bytes?: Buffer;
  private sizes = new Map<number, number>();
  private next = 0;
  private end = 0;

  /** 0 for what is too large. */
  allocate(size: number): number {
    if (size >= SIZE) return 0;
    if (this.next + size >= SIZE) [this.next, this.sizes] = [0, new Map()];
    const address = START + this.next;
    this.bytes ??= Buffer.alloc(SIZE + ALIGNMENT);
    this.sizes.set(address, size);
    this.next += size + ALIGNMENT - (size % ALIGNMENT);
    this.end = Math.max(this.end, this.next);
    return address;
  }

  holds(address: number): boolean {
    return address >= START && address < START + this.end;
  }

  view(address: number, size: number): Buffer {
    return (this.bytes as Buffer).subarray(address - START, address - START + size);
  }

  around(address: number): Allocation | undefined {
    for (let start = address - (address % ALIGNMENT); this.holds(start); start -= ALIGNMENT) {
      const size = this.sizes.get(start);
      if (size !== undefined) return { address: start, bytes: this.view(start, size) };
    }
    return undefined;
  }

  /**
   * GDB's own slices have a 64-bit pointer and length, and it passes their first bytes as the guest's. This gives the
   * length of the latest such slice of `address`.
   */
  lengthOfSlice(address: number): number | undefined {
    const slices = [...this.sizes].filter(([, size]) => size === 16).map(([start]) => this.view(start, 16));
    return slices.findLast((slice) => slice.readUInt32LE(0) === address)?.readUInt32LE(8);
  }
}
