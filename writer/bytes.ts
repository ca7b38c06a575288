const utf8 = new TextEncoder();
/** Below this many bytes a loop is faster than `set` on a new view. */
const SHORT_COPY = 48;
const wide = new DataView(new ArrayBuffer(8));

export const sizeOfAll = (parts: Uint8Array[]): number => parts.reduce((sum, { length }) => sum + length, 0);

/** A growing buffer of little-endian bytes. */
export class ByteWriter {
  buffer: Uint8Array;
  length = 0;

  constructor(capacity: number = 256) {
    this.buffer = new Uint8Array(capacity);
  }

  /** Makes room for `count` more bytes. */
  reserve(count: number): void {
    if (this.length + count > this.buffer.length) this.grow(count);
  }

  private grow(count: number): void {
    const larger = new Uint8Array(Math.max(this.buffer.length * 2, this.length + count));
    larger.set(this.buffer.subarray(0, this.length));
    this.buffer = larger;
  }

  u8(value: number): this {
    if (this.length === this.buffer.length) this.grow(1);
    this.buffer[this.length++] = value;
    return this;
  }

  u16(value: number): this {
    return this.u8(value).u8(value >> 8);
  }

  u32(value: number): this {
    this.reserve(4);
    this.patchU32(this.length, value);
    this.length += 4;
    return this;
  }

  /** A negative value is written in two's complement. */
  u64(value: number | bigint): this {
    if (typeof value === 'number') return this.u32(value | 0).u32(Math.floor(value / 2 ** 32) | 0);
    wide.setBigUint64(0, value, true);
    return this.u32(wide.getInt32(0, true)).u32(wide.getInt32(4, true));
  }

  uleb(value: number): this {
    return value < 0x80 ? this.u8(value) : this.longUleb(value);
  }

  private longUleb(value: number): this {
    for (; value >= 2 ** 31; value = Math.floor(value / 128)) this.u8(value | 0x80);
    for (; value >= 0x80; value >>= 7) this.u8(value | 0x80);
    return this.u8(value);
  }

  sleb(value: number): this {
    for (; value >= 2 ** 31 || value < -(2 ** 31); value = Math.floor(value / 128)) this.u8(value | 0x80);
    for (; value >= 0x40 || value < -0x40; value >>= 7) this.u8(value | 0x80);
    return this.u8(value & 0x7f);
  }

  bigSleb(value: bigint): this {
    for (; value >= 0x40n || value < -0x40n; value >>= 7n) this.u8(Number(value & 0x7fn) | 0x80);
    return this.u8(Number(value & 0x7fn));
  }

  bytes(source: ArrayLike<number>): this {
    this.reserve(source.length);
    this.buffer.set(source, this.length);
    this.length += source.length;
    return this;
  }

  copy(source: Uint8Array, start: number, end: number): this {
    if (end - start > SHORT_COPY) return this.bytes(source.subarray(start, end));
    this.reserve(end - start);
    const buffer = this.buffer;
    let at = this.length;
    for (let i = start; i < end; i++) buffer[at++] = source[i];
    this.length = at;
    return this;
  }

  /** A NUL inside the text would end it early, so it becomes U+FFFD. */
  cString(text: string): this {
    this.reserve(text.length * 3);
    this.length += utf8.encodeInto(text.replaceAll('\0', '\ufffd'), this.buffer.subarray(this.length)).written;
    return this.u8(0);
  }

  /** Pads to a multiple of `alignment`. */
  align(alignment: number): this {
    while (this.length % alignment !== 0) this.u8(0);
    return this;
  }

  i32At(at: number): number {
    const buffer = this.buffer;
    return buffer[at] | (buffer[at + 1] << 8) | (buffer[at + 2] << 16) | (buffer[at + 3] << 24);
  }

  patchU32(at: number, value: number): void {
    const buffer = this.buffer;
    buffer[at] = value;
    buffer[at + 1] = value >> 8;
    buffer[at + 2] = value >> 16;
    buffer[at + 3] = value >> 24;
  }

  /** Leaves room for a 32-bit length, which `endLength` fills in. */
  beginLength(): number {
    return this.u32(0).length;
  }

  endLength(start: number): void {
    this.patchU32(start - 4, this.length - start);
  }

  /** A view of what has been written. */
  view(): Uint8Array {
    return this.buffer.subarray(0, this.length);
  }
}

export function joined(parts: Uint8Array[]): Uint8Array<ArrayBuffer> {
  const out = new ByteWriter(sizeOfAll(parts));
  for (const part of parts) out.bytes(part);
  return out.view() as Uint8Array<ArrayBuffer>;
}
