import { ByteWriter } from './bytes.js';

/** Bytes that remember where their addresses are, so that the same output serves fixed and relocatable files. */
export class SectionWriter extends ByteWriter {
  /** The offsets of the 8-byte addresses that move with the image. */
  readonly addressSites: number[] = [];
  /** Added to every `number` address: it keeps them below 2^53 when the code lies above that. */
  origin: bigint = 0n;

  address(value: number | bigint): this {
    this.addressSites.push(this.length);
    return this.u64(typeof value === 'bigint' || this.origin === 0n ? value : this.origin + BigInt(value));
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
