// GDB follows the JIT interface of one process. So it is shown a library that no process has, whose list holds a copy
// of each child's images. A thread that no process has calls that library's function for each change.
import { writeFileSync } from 'node:fs';
import { JIT_LIBRARY_ADDRESSES, jitLibrary } from '../../jit/library.js';
import { ACTION, DESCRIPTOR, ENTRY } from '../../jit/register.js';
import type { Library } from './libraries.js';
import type { ProcessMemory } from './memory.js';

/** Linux gives out no such thread id, and no such address. */
export const MESSENGER = 2 ** 30;
const BASE = 2 ** 48;
const FIRST_ENTRY = BASE + 2 ** 20;
const MAX_IMAGES = 100_000;

interface Copy {
  pid: number;
  /** The entry's address in that process. */
  original: number;
  /** An entry, followed by its image. */
  bytes: Buffer;
}

export class JitMirror {
  readonly notify = BASE + JIT_LIBRARY_ADDRESSES.notify;
  readonly descriptor = Buffer.alloc(DESCRIPTOR.first + 8);
  private readonly copies = new Map<number, Copy>();
  /** What GDB has yet to hear: that the libraries have changed, or an entry. */
  private readonly news: ('libraries' | { action: number; entry: number })[] = [];
  private readonly descriptors = new Map<number, number>();
  private nextEntry = FIRST_ENTRY;
  private lastRemoved = 0;

  /** `path` is where it may write the library. */
  constructor(private readonly path: string) {
    writeFileSync(path, jitLibrary(process.arch, new Uint8Array()));
    this.descriptor.writeUInt32LE(1);
  }

  get library(): Omit<Library, 'entry'> {
    return { path: this.path, bias: BASE, dynamic: BASE + JIT_LIBRARY_ADDRESSES.dynamic };
  }

  get hasNews(): boolean {
    return this.news.length > 0;
  }

  holds(address: number): boolean {
    return address >= BASE && address < this.nextEntry;
  }

  follow(pid: number, descriptor: number): void {
    this.descriptors.set(pid, descriptor);
  }

  announceLibraries(): void {
    this.news.push('libraries');
  }

  /** Catches up with a child's list. Without `memory`, the child is gone. */
  update(pid: number, memory?: ProcessMemory): void {
    const listed = new Set<number>();
    let entry = memory?.readPointer((this.descriptors.get(pid) ?? 0) + DESCRIPTOR.first);
    for (; entry && listed.size < MAX_IMAGES; entry = memory?.readPointer(entry + ENTRY.next)) listed.add(entry);
    for (const [address, copy] of this.copies) {
      if (copy.pid !== pid || listed.delete(copy.original)) continue;
      copy.pid = 0;
      this.news.push({ action: ACTION.unregister, entry: address });
    }
    if (memory) for (const original of [...listed].reverse()) this.copy(pid, original, memory);
  }

  /** Makes the next piece of news readable, and gives the reason for the messenger's stop. */
  tell(): string {
    this.copies.delete(this.lastRemoved);
    const news = this.news.shift();
    if (typeof news !== 'object') return 'library';
    this.descriptor.writeUInt32LE(news.action, DESCRIPTOR.action);
    this.descriptor.writeBigUInt64LE(BigInt(news.entry), DESCRIPTOR.relevant);
    if (news.action === ACTION.unregister) this.lastRemoved = news.entry;
    return 'swbreak';
  }

  read(address: number, length: number): Buffer {
    const descriptor = BASE + JIT_LIBRARY_ADDRESSES.descriptor;
    if (address < FIRST_ENTRY && address !== descriptor) return Buffer.alloc(length);
    if (address === descriptor) return this.descriptor.subarray(0, length);
    const [start = 0, copy] = [...this.copies].findLast(([start]) => start <= address) ?? [];
    return copy?.bytes.subarray(address - start, address - start + length) ?? Buffer.alloc(0);
  }

  /** GDB reads parts of an image late, when the child may be gone. */
  private copy(pid: number, original: number, memory: ProcessMemory): void {
    const image = memory.read(
      memory.readPointer(original + ENTRY.image),
      memory.readPointer(original + ENTRY.imageSize),
    );
    const entry = this.nextEntry;
    const bytes = Buffer.concat([Buffer.alloc(ENTRY.size), image]);
    bytes.writeBigUInt64LE(BigInt(entry + ENTRY.size), ENTRY.image);
    bytes.writeBigUInt64LE(BigInt(image.length), ENTRY.imageSize);
    this.nextEntry += bytes.length;
    this.copies.set(entry, { pid, original, bytes });
    this.news.push({ action: ACTION.register, entry });
  }
}
