import { resized } from '../read/column.js';
import { Cursor } from '../read/cursor.js';
import { InputError } from '../read/errors.js';

/** The Wasm offset of native code that belongs to no instruction. */
export const NO_INSTRUCTION = -1;

/** A function's `offsets` as two columns, with `NO_INSTRUCTION` for `null`. */
export interface OffsetColumns {
  native: Int32Array;
  wasm: Int32Array;
}

const MAX_OFFSET = 2 ** 31 - 1;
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

export function unpackColumns(packed: string): OffsetColumns {
  const binary = decodeBase64(packed);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  const cursor = new Cursor(bytes, 'packed pairs', 0, bytes.length, 'map');
  let native: Int32Array = new Int32Array(bytes.length >> 1);
  let wasm: Int32Array = new Int32Array(bytes.length >> 1);
  let count = 0;
  for (let lastNative = 0, lastWasm = 0; !cursor.done; count++) {
    if (count === native.length) [native, wasm] = [resized(native, bytes.length), resized(wasm, bytes.length)];
    const step = cursor.uleb();
    lastNative += Math.floor(step / 2);
    if ((step & 1) === 0) lastWasm += cursor.sleb();
    if (lastNative > MAX_OFFSET || lastWasm < 0 || lastWasm > MAX_OFFSET) cursor.fail(`pair ${count} is out of range`);
    native[count] = lastNative;
    wasm[count] = step & 1 ? NO_INSTRUCTION : lastWasm;
  }
  return { native: native.subarray(0, count), wasm: wasm.subarray(0, count) };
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
