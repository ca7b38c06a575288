import type { Cursor } from '../../read/cursor.js';

/** The same bytes, with the fast searches of a `Buffer`. */
export function asBuffer(bytes: Uint8Array): Buffer {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
}

/** A copy of the next `count` words, which need not be aligned. */
export function readWords(cursor: Cursor, count: number): Uint32Array {
  return new Uint32Array(cursor.take(4 * count).slice().buffer);
}
