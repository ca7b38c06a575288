import { hex, InputError, type InputKind } from './errors.js';

const utf8 = new TextDecoder('utf-8', { ignoreBOM: true });
const MAX_LEB_BYTES = 10;

export function decodeText(bytes: Uint8Array): string {
  return utf8.decode(bytes);
}

/** The one bounds-checked reader of little-endian bytes. Numbers above 2^53 lose their low bits; see the `big` forms. */
export class Cursor {
  constructor(
    readonly bytes: Uint8Array,
    /** What the bytes are, for error messages. */
    readonly label: string,
    public pos: number = 0,
    public end: number = bytes.length,
    readonly input: InputKind = 'module',
  ) {
    if (end > bytes.length) this.end = bytes.length;
  }

  get done(): boolean {
    return this.pos >= this.end;
  }

  fail(cause: string, at: number = this.pos): never {
    throw new InputError(`${this.label} at ${hex(at)}: ${cause}`, this.input);
  }

  /** Steps over `count` bytes and returns where they start. */
  skip(count: number): number {
    const start = this.pos;
    if (!(count >= 0 && start + count <= this.end)) this.fail('the data ends too early');
    this.pos = start + count;
    return start;
  }

  u8(): number {
    if (this.pos >= this.end) this.fail('the data ends too early');
    return this.bytes[this.pos++];
  }

  i8(): number {
    return (this.u8() << 24) >> 24;
  }

  u16(): number {
    const at = this.skip(2);
    return this.bytes[at] | (this.bytes[at + 1] << 8);
  }

  u32(): number {
    const at = this.skip(4);
    const bytes = this.bytes;
    return (bytes[at] | (bytes[at + 1] << 8) | (bytes[at + 2] << 16) | (bytes[at + 3] << 24)) >>> 0;
  }

  u64(): number {
    const low = this.u32();
    const high = this.u32();
    // V8 would keep the sum as a floating-point number, and with it every field and array that it gets into.
    return high === 0 ? low : low + high * 2 ** 32;
  }

  i64(): number {
    const low = this.u32();
    const high = this.u32() | 0;
    return high === 0 ? low : low + high * 2 ** 32;
  }

  /** An unsigned integer of 1 to 8 bytes. */
  uint(size: number): number {
    if (size === 4) return this.u32();
    const at = this.skip(size);
    let value = 0;
    for (let i = size - 1; i >= 0; i--) value = value * 256 + this.bytes[at + i];
    return value;
  }

  bigU64(): bigint {
    return BigInt(this.u32()) | (BigInt(this.u32()) << 32n);
  }

  uleb(): number {
    const byte = this.u8();
    return byte < 0x80 ? byte : this.longUleb(byte);
  }

  /** Apart from `uleb`, which is then small enough to be inlined everywhere. */
  private longUleb(byte: number): number {
    const start = this.pos - 1;
    let value = byte & 0x7f;
    for (let shift = 7; shift < 28; shift += 7) {
      byte = this.u8();
      value |= (byte & 0x7f) << shift;
      if (byte < 0x80) return value;
    }
    for (let scale = 2 ** 28; byte >= 0x80; scale *= 128) {
      if (this.pos - start === MAX_LEB_BYTES) this.fail('a LEB128 number is longer than 64 bits', start);
      byte = this.u8();
      value += (byte & 0x7f) * scale;
    }
    return value;
  }

  sleb(): number {
    const byte = this.u8();
    return byte < 0x80 ? (byte << 25) >> 25 : this.longSleb(byte);
  }

  private longSleb(first: number): number {
    const start = this.pos - 1;
    const unsigned = this.longUleb(first);
    const length = this.pos - start;
    if (length <= 4) return (unsigned << (32 - 7 * length)) >> (32 - 7 * length);
    if ((this.bytes[this.pos - 1] & 0x40) === 0) return unsigned;
    if (length <= 7) return unsigned - 2 ** (7 * length);
    this.pos = start;
    return Number(this.bigSleb());
  }

  bigUleb(): bigint {
    const start = this.pos;
    this.uleb();
    let value = 0n;
    for (let at = this.pos - 1; at >= start; at--) value = (value << 7n) | BigInt(this.bytes[at] & 0x7f);
    return value;
  }

  bigSleb(): bigint {
    const start = this.pos;
    const unsigned = this.bigUleb();
    return BigInt.asIntN(7 * (this.pos - start), unsigned);
  }

  /** A view of the next `count` bytes. */
  take(count: number): Uint8Array {
    const start = this.skip(count);
    return this.bytes.subarray(start, this.pos);
  }

  /** A cursor over the next `count` bytes, with the same offsets. */
  limit(count: number): Cursor {
    const start = this.skip(count);
    return new Cursor(this.bytes, this.label, start, this.pos, this.input);
  }

  /** Steps over a NUL-terminated string and returns where it starts. */
  skipCString(): number {
    const start = this.pos;
    while (this.u8() !== 0);
    return start;
  }

  cString(): string {
    const start = this.skipCString();
    return decodeText(this.bytes.subarray(start, this.pos - 1));
  }

  /** A length-prefixed UTF-8 string, as Wasm writes names. */
  name(): string {
    return decodeText(this.take(this.uleb()));
  }

  /** The length of a vector whose items take a byte or more each, so that a huge count fails before any allocation. */
  count(): number {
    const start = this.pos;
    const count = this.uleb();
    if (count > this.end - this.pos) this.fail(`a count of ${count} is more than the data can hold`, start);
    return count;
  }

  vector<T>(readItem: (index: number) => T): T[] {
    return Array.from({ length: this.count() }, (_, index) => readItem(index));
  }
}
