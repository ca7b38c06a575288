export type FileTime = bigint | 'now' | 'unchanged';

export interface FolderEntry {
  name: Buffer;
  inode: bigint;
  /** The `S_IFMT` bits. */
  mode: number;
  /** The position after it. It stays valid while entries come and go. */
  next: bigint;
}

export interface Readiness {
  /** How many can be read. */
  bytes: number;
  hungUp: boolean;
}

/** What WASI needs, and `node:fs` does not offer as a native program has it. Descriptors are the host's. */
export interface System {
  open(path: Buffer, flags: number): number;
  rename(from: Buffer, to: Buffer): void;
  /** Without a position, at the descriptor's own. */
  read(fd: number, buffers: Buffer[], position?: number): number;
  write(fd: number, buffers: Buffer[], position?: number): number;
  seek(fd: number, offset: bigint, whence: number): bigint;
  /** A name for an open folder, with a character for each byte. It stays right when the folder is moved. */
  folderPath(fd: number): string;
  folderEntries(fd: number, position: bigint): Iterable<FolderEntry>;
  statusFlags(fd: number): number;
  setStatusFlags(fd: number, flags: number): unknown;
  /** Sets the times of access and modification. A link is not followed. */
  setTimes(file: number | Buffer, times: FileTime[]): void;
  /** In nanoseconds, by WASI's number for the clock. */
  readClock(what: 'clock_gettime' | 'clock_getres', clock: number): bigint;
  /** Waits until a descriptor is ready, or for at most that long. One below 0 is passed over. */
  poll(waits: { fd: number; writes: boolean }[], milliseconds: number): (Readiness | undefined)[];
}
