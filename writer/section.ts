import { ByteWriter } from './bytes.js';

/** Bytes that remember where their addresses are, so that the same output serves fixed and relocatable files. */
export class SectionWriter extends ByteWriter {
  /** The offsets of the 8-byte addresses that move with the image. */
  readonly addressSites: number[] = [];
  /**
   * A linker will move, shorten or discard the code, so no address may be written as a distance from another. Both
   * ends of a range in discarded code then become 0, and the range is empty.
   */
  isLinkable = false;
  /**
   * Set by a linker of ours that puts the gaps between functions in order. Each run of list entries for such gaps adds
   * where it starts, their number and the size of one.
   */
  gapRuns: number[] | undefined = undefined;
  /** 4 or 8. */
  addressSize = 8;
  private originBits = 0n;
  private originLow = 0;
  private originHigh = 0;

  /** What an address that is given as a `number` counts from. */
  get origin(): bigint {
    return this.originBits;
  }

  set origin(origin: bigint) {
    if (origin === this.originBits) return;
    this.originBits = origin;
    this.originLow = Number(origin & 0xffffffffn);
    this.originHigh = Number(origin >> 32n);
  }

  /** A number of an address's size that does not move. */
  word(value: number | bigint): this {
    return this.addressSize === 4 ? this.u32(Number(BigInt.asUintN(32, BigInt(value)))) : this.u64(value);
  }

  address(value: number | bigint): this {
    this.addressSites.push(this.length);
    if (typeof value === 'bigint') return this.word(value);
    const low = this.originLow + value;
    if (this.addressSize === 4) return this.u32(low);
    return this.u32(low | 0).u32((this.originHigh + Math.floor(low / 2 ** 32)) | 0);
  }

  /** Appends `source[start, end)` with its addresses. */
  append(source: SectionWriter, start: number = 0, end: number = source.length): this {
    const sites = source.addressSites;
    for (let i = 0; i < sites.length; i++) {
      if (sites[i] >= start && sites[i] < end) this.addressSites.push(this.length + sites[i] - start);
    }
    return this.copy(source.buffer, start, end);
  }

  /** Takes back everything after the first `length` bytes. */
  truncate(length: number = 0): this {
    const sites = this.addressSites;
    while (sites.length > 0 && sites[sites.length - 1] >= length) sites.pop();
    this.length = length;
    return this;
  }
}
