import { closeSync, openSync, writeSync } from 'node:fs';
import { readMemory } from './system.js';

const INT3 = 0xcc;

/** The memory of a traced process, with its software breakpoints hidden from reads. */
export class ProcessMemory {
  /** The byte that each breakpoint replaced. */
  private readonly breakpoints = new Map<number, number>();
  private readonly file: number;

  constructor(private readonly pid: number) {
    this.file = openSync(`/proc/${pid}/mem`, 'r+');
  }

  close(): void {
    closeSync(this.file);
  }

  /** As many of the bytes as the process itself could read. */
  read(address: number, length: number): Buffer {
    const buffer = Buffer.allocUnsafeSlow(length);
    const bytes = buffer.subarray(0, readMemory(this.pid, address, buffer));
    for (const [at, original] of this.breakpoints) {
      if (at >= address && at < address + bytes.length) bytes[at - address] = original;
    }
    return bytes;
  }

  readPointer(address: number): number {
    const bytes = this.read(address, 8);
    return bytes.length === 8 ? Number(bytes.readBigInt64LE()) : 0;
  }

  /** Writes to anything readable, code included. */
  write(address: number, bytes: Buffer): boolean {
    if (this.read(address, bytes.length).length < bytes.length) return false;
    for (const at of this.breakpoints.keys()) {
      if (at < address || at >= address + bytes.length) continue;
      this.breakpoints.set(at, bytes[at - address]);
      bytes[at - address] = INT3;
    }
    return this.force(address, bytes);
  }

  hasBreakpoint(address: number): boolean {
    return this.breakpoints.has(address);
  }

  insertBreakpoint(address: number): boolean {
    const [original] = this.read(address, 1);
    if (original === undefined || !this.force(address, Uint8Array.of(INT3))) return false;
    this.breakpoints.set(address, original);
    return true;
  }

  removeBreakpoint(address: number): void {
    const original = this.breakpoints.get(address);
    this.breakpoints.delete(address);
    // A JIT may have freed the code, and put something else there.
    if (original !== undefined && this.read(address, 1)[0] === INT3) this.force(address, Uint8Array.of(original));
  }

  private force(address: number, bytes: Uint8Array): boolean {
    try {
      return writeSync(this.file, bytes, 0, bytes.length, address) === bytes.length;
    } catch {
      return false;
    }
  }
}
