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
    const bytes = readMemory(this.pid, address, length);
    // A breakpoint can only be where memory holds its instruction, so the cost does not grow with their number.
    for (let at = bytes.indexOf(INT3); at >= 0; at = bytes.indexOf(INT3, at + 1)) {
      bytes[at] = this.breakpoints.get(address + at) ?? INT3;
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
    for (const [at, byte] of bytes.entries()) {
      if (!this.breakpoints.has(address + at)) continue;
      this.breakpoints.set(address + at, byte);
      bytes[at] = INT3;
    }
    return this.force(address, bytes);
  }

  /** By address, the bytes that breakpoints have replaced. */
  get replaced(): ReadonlyMap<number, number> {
    return this.breakpoints;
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
