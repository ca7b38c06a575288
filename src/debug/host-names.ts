// Node has 75,000 functions, and each session renames them before GDB can start. So this works on bytes.
import type { ByteWriter } from '../../writer/bytes.js';

const bytesOf = (text: string): Uint8Array => new TextEncoder().encode(text);
const [UNDERSCORE, ZERO, NINE, Z, N, K, L, H] = bytesOf('_09ZNKLh');
const PREFIX = bytesOf('host');
const MANGLED = bytesOf('_Z');
const STD = { mangled: bytesOf('St'), plain: bytesOf('std') };
const ANONYMOUS_NAMESPACE = bytesOf('_GLOBAL__N');
const COLON = 0x3a;
/** `h` and 16 hex digits. */
const RUST_HASH_LENGTH = 17;

const isDigit = (byte: number): boolean => byte >= ZERO && byte <= NINE;
const isHexDigit = (byte: number): boolean => isDigit(byte) || (byte >= 0x61 && byte <= 0x66);

export function startsWith(names: Uint8Array, at: number, prefix: Uint8Array): boolean {
  for (let i = 0; i < prefix.length; i++) if (names[at + i] !== prefix[i]) return false;
  return true;
}

function isNoise(names: Uint8Array, start: number, length: number): boolean {
  if (names[start] === UNDERSCORE) return startsWith(names, start, ANONYMOUS_NAMESPACE);
  const mayBeHash = length === RUST_HASH_LENGTH && names[start] === H;
  return mayBeHash && names.subarray(start + 1, start + length).every(isHexDigit);
}

/** Writes `::` and a name. GDB would decode a double underscore as Ada's dot. */
function writePart(out: ByteWriter, names: Uint8Array, at: number, end: number): void {
  out.reserve(end - at + 2);
  const { buffer } = out;
  let { length } = out;
  buffer[length++] = buffer[length++] = COLON;
  for (let last = 0, byte = 0; at < end; at++, last = byte) {
    byte = names[at];
    if (byte !== UNDERSCORE || last !== UNDERSCORE) buffer[length++] = byte;
  }
  out.length = length;
}

/** The scopes and name of a mangled C++ or Rust function, up to its first template argument. */
function writeDemangled(out: ByteWriter, names: Uint8Array, at: number): void {
  if (names[at] === Z) at++;
  const isNested = names[at] === N;
  if (isNested) at++;
  if (names[at] === K) at++;
  if (startsWith(names, at, STD.mangled)) {
    writePart(out, STD.plain, 0, STD.plain.length);
    at += STD.mangled.length;
  }
  do {
    if (names[at] === L) at++;
    let length = 0;
    while (isDigit(names[at])) length = length * 10 + names[at++] - ZERO;
    if (length === 0 || at + length > names.length) return;
    if (!isNoise(names, at, length)) writePart(out, names, at, at + length);
    at += length;
  } while (isNested);
}

/**
 * Writes what a host function is called in backtraces, given the offset of its symbol in a string table. The name is
 * not mangled, so a breakpoint on its last part misses it.
 */
export function writeHostName(out: ByteWriter, names: Uint8Array, start: number): void {
  const bare = out.copy(PREFIX, 0, PREFIX.length).length;
  if (startsWith(names, start, MANGLED)) writeDemangled(out, names, start + MANGLED.length);
  if (out.length === bare) writePart(out, names, start, Math.max(names.indexOf(0, start), start));
  out.u8(0);
}
