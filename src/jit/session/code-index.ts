import type { NativeCode } from '../../map/parsed.js';
import { lowerBound } from '../../read/search.js';

/** Finds what lies at an address. The pieces of code in it do not overlap. */
export class CodeIndex<T> {
  private readonly starts: number[] = [];
  private readonly pieces: { end: number; owner: T }[] = [];

  add({ address, size }: NativeCode, owner: T): void {
    const position = lowerBound(this.starts, Number(address));
    this.starts.splice(position, 0, Number(address));
    this.pieces.splice(position, 0, { end: Number(address) + size, owner });
  }

  delete({ address }: NativeCode): void {
    const position = lowerBound(this.starts, Number(address));
    this.starts.splice(position, 1);
    this.pieces.splice(position, 1);
  }

  /** The owners of any of these bytes. */
  overlapping(address: number, size: number): T[] {
    const next = lowerBound(this.starts, address);
    const first = this.pieces[next - 1]?.end > address ? next - 1 : next;
    return this.pieces.slice(first, lowerBound(this.starts, address + size)).map(({ owner }) => owner);
  }
}
