import { joined } from '../../writer/bytes.js';

/** A file as views of other memory. Most of a compiler's output goes back to disk unchanged, so it is not copied. */
export class Pieces {
  list: Uint8Array[] = [];
  length = 0;

  /** Returns the offset at which the bytes went. */
  add(bytes: Uint8Array, alignment: number = 1): number {
    const padding = (alignment - (this.length % alignment)) % alignment;
    if (padding > 0) this.list.push(new Uint8Array(padding));
    this.list.push(bytes);
    this.length += padding + bytes.length;
    return this.length - bytes.length;
  }

  /** Puts other bytes in the place of some that were added. */
  overwrite(offset: number, bytes: Uint8Array): void {
    const end = offset + bytes.length;
    let at = 0;
    this.list = this.list.flatMap((piece) => {
      const start = at;
      at += piece.length;
      if (at <= offset || start >= end) return [piece];
      const middle = bytes.subarray(Math.max(start - offset, 0), at - offset);
      return [piece.subarray(0, Math.max(offset - start, 0)), middle, piece.subarray(end - start)];
    });
  }

  join(): Uint8Array {
    return joined(this.list);
  }
}
