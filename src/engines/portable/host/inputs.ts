import { read } from 'node:fs';
import { isatty } from 'node:tty';
import type { Input } from './messages.js';

interface Source {
  bytes: Buffer;
  isReading: boolean;
  hasEnded: boolean;
  error?: string;
}

/** Reads pipes and terminals for the program's threads, which must not block where Ctrl-C cannot reach them. */
export class Inputs {
  private readonly sources = new Map<number, Source>();
  private terminal?: Source;

  constructor(private readonly onArrival: () => void) {}

  serve(fd: number, take: number, expect: number): Input {
    const source = this.sources.get(fd) ?? { bytes: Buffer.alloc(0), isReading: false, hasEnded: false };
    this.sources.set(fd, source);
    const { bytes, hasEnded, error } = source;
    if (bytes.length === 0 && !hasEnded && !source.isReading) this.start(fd, source, expect);
    source.bytes = bytes.subarray(take);
    // The descriptor may be closed, and its number used again.
    if (take > 0 && bytes.length === 0 && hasEnded && source !== this.terminal) this.sources.delete(fd);
    return { taken: new Uint8Array(bytes.subarray(0, take)), left: source.bytes.length, hasEnded, error };
  }

  /** Only a read from the terminal can be called off. */
  pause(): void {
    if (!this.terminal?.isReading) return;
    this.terminal.isReading = false;
    process.stdin.pause();
  }

  private start(fd: number, source: Source, size: number): void {
    const arrive = (bytes: Buffer, error?: NodeJS.ErrnoException | null): void => {
      this.pause();
      Object.assign(source, { isReading: false, hasEnded: bytes.length === 0, error: error?.code });
      source.bytes = Buffer.concat([source.bytes, bytes]);
      this.onArrival();
    };
    source.isReading = true;
    if (fd !== 0 || !isatty(fd)) {
      read(fd, Buffer.alloc(size), 0, size, null, (error, count, room) => arrive(room.subarray(0, count ?? 0), error));
      return;
    }
    if (!this.terminal) process.stdin.on('data', arrive).on('end', () => arrive(Buffer.alloc(0)));
    this.terminal = source;
    process.stdin.resume();
  }
}
