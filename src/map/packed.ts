import { integers } from '../read/column.js';
import { hex, InputError } from '../read/errors.js';
import { END } from '../read/offsets.js';

/** The Wasm offset of native code that belongs to no instruction. */
export const NO_INSTRUCTION = -1;

/** A function's `offsets` as two columns, with `NO_INSTRUCTION` for `null`. */
export interface OffsetColumns {
  native: Int32Array;
  /** Where each pair's bytes end: `native` from its second item on, then the function's size. */
  ends: Int32Array;
  wasm: Int32Array;
}

const MAX_SCALE = 128 ** 6;
const MAX_PAIR_BYTES = 10;
/** Keeps `String.fromCharCode` within the limit on arguments. */
const CHUNK = 0x2000;

/** The base64 form of `offsets`, from columns in which a negative Wasm offset stands for `null`. */
export function packColumns(native: ArrayLike<number>, wasm: ArrayLike<number>, count: number = native.length): string {
  const bytes = new Uint8Array(count * MAX_PAIR_BYTES);
  let length = 0;
  let lastNative = 0;
  let lastWasm = 0;
  for (let i = 0; i < count; i++) {
    if (native[i] < lastNative) throw new InputError(`offsets[${i}]: native offsets must not decrease`, 'map');
    let step = (native[i] - lastNative) * 2 + (wasm[i] < 0 ? 1 : 0);
    for (; step >= 0x80; step >>>= 7) bytes[length++] = step | 0x80;
    bytes[length++] = step;
    lastNative = native[i];
    if (wasm[i] < 0) continue;
    for (step = wasm[i] - lastWasm; step >= 0x40 || step < -0x40; step >>= 7) bytes[length++] = step | 0x80;
    bytes[length++] = step & 0x7f;
    lastWasm = wasm[i];
  }
  let binary = '';
  for (let at = 0; at < length; at += CHUNK) {
    binary += Reflect.apply(String.fromCharCode, undefined, bytes.subarray(at, Math.min(at + CHUNK, length)));
  }
  return btoa(binary);
}

function decodeBase64(text: string): string {
  try {
    return atob(text);
  } catch {
    throw new InputError('not base64', 'map');
  }
}

/** Reads LEB128 numbers from a binary string. This runs for every instruction of a module, so it copies nothing. */
class NumberReader {
  at = 0;

  constructor(private readonly binary: string) {}

  next(signed: boolean): number {
    let value = 0;
    for (let scale = 1; scale <= MAX_SCALE && this.at < this.binary.length; scale *= 128) {
      const byte = this.binary.charCodeAt(this.at++);
      value += (byte & 0x7f) * scale;
      if (byte < 0x80) return signed && byte & 0x40 ? value - scale * 128 : value;
    }
    throw new InputError(`packed pairs at ${hex(this.at)}: a number does not end`, 'map');
  }
}

/** Both columns, until their length is known. */
let scratch = new Int32Array(1024);

export function unpackColumns(packed: string): OffsetColumns {
  const binary = decodeBase64(packed);
  const { length } = binary;
  if (scratch.length < 2 * length) scratch = new Int32Array(4 * length);
  const pairs = scratch;
  const reader = new NumberReader(binary);
  let count = 0;
  for (let at = 0, native = 0, wasm = 0; at < length; count++) {
    let step = binary.charCodeAt(at);
    const short = at + 1 < length ? binary.charCodeAt(at + 1) : 0x80;
    if ((step & 0x81) === 0 && short < 0x80) {
      at += 2;
      native += step >> 1;
      wasm += (short << 25) >> 25;
    } else {
      reader.at = at;
      const long = reader.next(false);
      step = long & 1;
      native = offset(native + Math.floor(long / 2), count);
      if (step === 0) wasm = offset(wasm + reader.next(true), count);
      at = reader.at;
    }
    if ((native | wasm) < 0) offset(-1, count);
    pairs[count] = native;
    pairs[length + count] = step & 1 ? NO_INSTRUCTION : wasm;
  }
  const columns = allocateColumns(count);
  columns.native.set(pairs.subarray(0, count));
  columns.wasm.set(pairs.subarray(length, length + count));
  return columns;
}

function offset(value: number, pair: number): number {
  if (value < 0 || value > END) throw new InputError(`packed pair ${pair} is out of range`, 'map');
  return value | 0;
}

export function allocateColumns(count: number): OffsetColumns {
  const bounds = integers(count + 1);
  return { native: bounds.subarray(0, count), ends: bounds.subarray(1), wasm: integers(count) };
}

/** The base64 form of a function's `offsets`. */
export function packOffsets(pairs: readonly (readonly [native: number, wasm: number | null])[]): string {
  return packColumns(
    pairs.map(([native]) => native),
    pairs.map(([, wasm]) => wasm ?? NO_INSTRUCTION),
  );
}

/** The pairs that a base64 `offsets` holds. */
export function unpackOffsets(packed: string): [native: number, wasm: number | null][] {
  const { native, wasm } = unpackColumns(packed);
  return Array.from(native, (offset, i) => [offset, wasm[i] === NO_INSTRUCTION ? null : wasm[i]]);
}
