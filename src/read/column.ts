type NumberArray = Uint8Array | Uint16Array | Uint32Array | Int32Array | Float64Array;

/** A copy of a typed array with room for `length` numbers. */
export function resized<T extends NumberArray>(array: T, length: number): T {
  const copy = new (array.constructor as new (length: number) => T)(length);
  copy.set(length < array.length ? array.subarray(0, length) : array);
  return copy;
}

const SLAB_LENGTH = 1 << 16;
let slab = new Int32Array();
let slabUsed = 0;

/** A zeroed array. Small ones share a buffer, because a buffer of its own costs more than filling it does. */
export function integers(length: number): Int32Array {
  if (length > SLAB_LENGTH / 8) return new Int32Array(length);
  if (slabUsed + length > slab.length) {
    slab = new Int32Array(SLAB_LENGTH);
    slabUsed = 0;
  }
  slabUsed += length;
  return new Int32Array(slab.buffer, 4 * (slabUsed - length), length);
}

/** `push` for lists that mostly hold one item: on an empty array it would take room for 17. */
export function pushed<T>(list: T[], item: T): T[] {
  if (list.length === 0) return [item];
  list.push(item);
  return list;
}

/**
 * The first value of a field that mostly holds small integers, but not always. Were it 0, V8 would turn the field to
 * floating point at the first large number, and recompile and slow down all the code that reads it.
 */
export const ANY_NUMBER = undefined as unknown as number;
