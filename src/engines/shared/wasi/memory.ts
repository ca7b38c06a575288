import { fail } from './errors.js';

/** The memory that a guest's pointers refer to. It is set once there is an instance. */
export class GuestMemory {
  memory?: WebAssembly.Memory;

  bytes(address: number, size: number): Buffer {
    // A 64-bit module passes BigInts, and lays its structures out in a way that WASI does not define.
    if (typeof address !== 'number' || typeof size !== 'number') fail('EINVAL');
    const buffer = this.memory?.buffer;
    return buffer && address + size <= buffer.byteLength ? Buffer.from(buffer, address, size) : fail('EFAULT');
  }

  setU32(address: number, value: number): void {
    this.bytes(address, 4).writeUInt32LE(value);
  }

  /** Stores 64-bit fields, one after the other. */
  setU64(address: number, ...values: (number | bigint)[]): void {
    const bytes = this.bytes(address, 8 * values.length);
    for (const [at, value] of values.entries()) bytes.writeBigUInt64LE(BigInt.asUintN(64, BigInt(value)), 8 * at);
  }

  /** The buffers of an array of `iovec`. */
  vectors(address: number, count: number): Buffer[] {
    const list = this.bytes(address, 8 * count);
    return Array.from({ length: count }, (_, at) =>
      this.bytes(list.readUInt32LE(8 * at), list.readUInt32LE(8 * at + 4)),
    );
  }
}
