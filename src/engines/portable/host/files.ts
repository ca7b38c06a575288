// What WASI needs of a system, from `node:fs` alone. It cannot seek, poll or name an open folder, so we keep the books.
import * as fs from 'node:fs';
import { fail } from '../../shared/wasi/errors.js';
import type { FileTime, FolderEntry, Readiness, System } from '../../shared/wasi/system.js';
import type { Hub } from './hub.js';

const { O_APPEND, O_NONBLOCK, O_RDONLY, O_WRONLY, O_RDWR } = fs.constants;
const MOST_DESCRIPTORS = 2 ** 14;
const PATH_SIZE = 4096;
const FIELD = { flags: 0, position: 1, kind: 2, pathLength: 3, count: 4 };
/** A file that we were given has the system's position, which others may share, until the program moves it. */
const KIND = { stream: 0, givenFile: 1, file: 2, folder: 3 };
const PIPE_SIZE = 65536;
/** How long the first look at a pipe waits for what may be in it. */
const FIRST_LOOK_MS = 20;

/** By the host's descriptor, in shared memory. Pages that are never used cost nothing. */
export interface FileTable {
  fields: Float64Array;
  paths: Uint8Array;
}

export const newFileTable = (): FileTable => ({
  fields: new Float64Array(new SharedArrayBuffer(8 * FIELD.count * MOST_DESCRIPTORS)),
  paths: new Uint8Array(new SharedArrayBuffer(PATH_SIZE * MOST_DESCRIPTORS)),
});

const raw = (name: string): Buffer => Buffer.from(name, 'latin1');
const resolved = (path: Buffer): string => fs.realpathSync.native(path, 'latin1');
const microseconds = (value: number): bigint => BigInt(Math.round(value)) * 1000n;

function cpuTime(): bigint {
  const { user, system } = process.cpuUsage();
  return microseconds(user + system);
}

const CLOCKS = [
  () => microseconds(1000 * (performance.timeOrigin + performance.now())),
  process.hrtime.bigint,
  cpuTime,
  cpuTime,
];

/** As `readvSync`, which on Deno never returns from the end of a file. */
function readInto(fd: number, buffers: Buffer[], position?: number): number {
  const bytes = Buffer.allocUnsafe(buffers.reduce((sum, { length }) => sum + length, 0));
  const count = fs.readSync(fd, bytes, 0, bytes.length, position ?? null);
  let at = 0;
  for (const buffer of buffers) at += bytes.copy(buffer, 0, at, count);
  return count;
}

export class PortableSystem implements System {
  private readonly listings = new Map<number, FolderEntry[]>();
  private readonly watched = new Set<number>();

  constructor(
    private readonly table: FileTable,
    private readonly hub: Hub,
  ) {}

  adoptStreams(): void {
    for (const fd of [0, 1, 2]) {
      const status = fs.fstatSync(fd);
      const flags = status.isCharacterDevice() ? O_RDWR : fd === 0 ? O_RDONLY : O_WRONLY;
      this.fieldsOf(fd).set([flags, 0, status.isFile() ? KIND.givenFile : KIND.stream]);
    }
  }

  open(path: Buffer, flags: number): number {
    const fd = fs.openSync(path, flags);
    if (fd >= MOST_DESCRIPTORS) {
      fs.closeSync(fd);
      fail('EMFILE');
    }
    const status = fs.fstatSync(fd);
    this.fieldsOf(fd).set([flags, 0, status.isDirectory() ? KIND.folder : status.isFile() ? KIND.file : KIND.stream]);
    if (status.isDirectory()) this.setPath(fd, resolved(path));
    this.listings.delete(fd);
    return fd;
  }

  rename(from: Buffer, to: Buffer): void {
    const old = fs.lstatSync(from, { throwIfNoEntry: false })?.isDirectory() && resolved(from);
    fs.renameSync(from, to);
    for (let fd = 0; old && fd < MOST_DESCRIPTORS; fd++) {
      const path = this.fieldsOf(fd)[FIELD.kind] === KIND.folder ? this.folderPath(fd) : '';
      if (`${path}/`.startsWith(`${old}/`)) this.setPath(fd, resolved(to) + path.slice(old.length));
    }
  }

  read(fd: number, buffers: Buffer[], position?: number): number {
    const [flags, , kind] = this.fieldsOf(fd);
    if (kind !== KIND.stream || position !== undefined || flags & O_WRONLY)
      return this.transfer(readInto, fd, buffers, position);
    const size = buffers.reduce((sum, { length }) => sum + length, 0);
    const attempt = (): Uint8Array | undefined => {
      const { taken, hasEnded, error } = this.hub.input(fd, size, size);
      return error ? fail(error) : taken.length > 0 || hasEnded ? taken : undefined;
    };
    let bytes = size
      ? (this.hub.waitFor(attempt, flags & O_NONBLOCK ? this.patience(fd) : Infinity) ?? fail('EAGAIN'))
      : Buffer.alloc(0);
    const { length } = bytes;
    for (const buffer of buffers) {
      buffer.set(bytes.subarray(0, buffer.length));
      bytes = bytes.subarray(buffer.length);
    }
    return length;
  }

  write(fd: number, buffers: Buffer[], position?: number): number {
    const fields = this.fieldsOf(fd);
    if (fields[FIELD.flags] & O_APPEND && fields[FIELD.kind] === KIND.file && position === undefined)
      fields[FIELD.position] = fs.fstatSync(fd).size;
    try {
      return this.transfer(fs.writevSync, fd, buffers, position);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'EPIPE') throw error;
      // Node ignores the signal, and a native program dies of it.
      this.hub.post({ end: { signal: 'SIGPIPE' } });
      return this.hub.hang();
    }
  }

  seek(fd: number, offset: bigint, whence: number): bigint {
    const fields = this.fieldsOf(fd);
    if (fields[FIELD.kind] === KIND.stream) fail('ESPIPE');
    const position =
      Number(offset) + (whence === 0 ? 0 : whence === 1 ? fields[FIELD.position] : fs.fstatSync(fd).size);
    if (position < 0) fail('EINVAL');
    if (fields[FIELD.kind] === KIND.givenFile && position !== fields[FIELD.position]) fields[FIELD.kind] = KIND.file;
    fields[FIELD.position] = position;
    return BigInt(position);
  }

  folderPath(fd: number): string {
    const fields = this.fieldsOf(fd);
    if (fields[FIELD.kind] !== KIND.folder) fail('ENOTDIR');
    return Buffer.from(this.table.paths.buffer, PATH_SIZE * fd, fields[FIELD.pathLength]).toString('latin1');
  }

  /** A folder is listed whole at its start. */
  folderEntries(fd: number, position: bigint): FolderEntry[] {
    if (position === 0n || !this.listings.has(fd)) {
      const folder = this.folderPath(fd);
      const entries = ['.', '..', ...fs.readdirSync(raw(folder), 'latin1')].map((name, at) => {
        const status = fs.lstatSync(raw(`${folder}/${name}`), { bigint: true, throwIfNoEntry: false });
        return { name: raw(name), inode: status?.ino ?? 0n, mode: Number(status?.mode ?? 0), next: BigInt(at + 1) };
      });
      this.listings.set(fd, entries);
    }
    return this.listings.get(fd)?.slice(Number(position)) ?? [];
  }

  statusFlags(fd: number): number {
    return this.fieldsOf(fd)[FIELD.flags];
  }

  setStatusFlags(fd: number, flags: number): void {
    const changeable = O_APPEND | O_NONBLOCK;
    this.fieldsOf(fd)[FIELD.flags] = (this.statusFlags(fd) & ~changeable) | (flags & changeable);
  }

  /** To the microsecond. */
  setTimes(file: number | Buffer, times: FileTime[]): void {
    const status =
      typeof file === 'number' ? fs.fstatSync(file, { bigint: true }) : fs.lstatSync(file, { bigint: true });
    const [accessed, modified] = times.map((time, at) => {
      const nanoseconds =
        time === 'now' ? CLOCKS[0]() : time === 'unchanged' ? [status.atimeNs, status.mtimeNs][at] : time;
      // Node rounds down.
      return (Number(nanoseconds / 1000n) + 0.5) / 1e6;
    });
    if (typeof file === 'number') fs.futimesSync(file, accessed, modified);
    else fs.lutimesSync(file, accessed, modified);
  }

  readClock(what: 'clock_gettime' | 'clock_getres', clock: number): bigint {
    return what === 'clock_gettime' ? CLOCKS[clock]() : CLOCKS[clock] === process.hrtime.bigint ? 1n : 1000n;
  }

  poll(waits: { fd: number; writes: boolean }[], milliseconds: number): (Readiness | undefined)[] {
    const attempt = (): (Readiness | undefined)[] | undefined => {
      const ready = waits.map(({ fd, writes }) => (fd < 0 ? undefined : this.readiness(fd, writes)));
      return ready.some(Boolean) ? ready : undefined;
    };
    return (
      this.hub.waitFor(attempt, Math.max(milliseconds, ...waits.map(({ fd }) => (fd < 0 ? 0 : this.patience(fd))))) ??
      []
    );
  }

  private readiness(fd: number, writes: boolean): Readiness | undefined {
    const [, position, kind] = this.fieldsOf(fd);
    if (writes) return { bytes: 0, hungUp: false };
    if (kind !== KIND.stream) return { bytes: Math.max(0, fs.fstatSync(fd).size - position), hungUp: false };
    const { left, hasEnded } = this.hub.input(fd, 0, PIPE_SIZE);
    return left > 0 || hasEnded ? { bytes: left, hungUp: hasEnded } : undefined;
  }

  private patience(fd: number): number {
    const isFirst = !this.watched.has(fd);
    this.watched.add(fd);
    return isFirst ? FIRST_LOOK_MS : 0;
  }

  private transfer(move: typeof readInto, fd: number, buffers: Buffer[], position?: number): number {
    if (position !== undefined) return move(fd, buffers, position);
    const fields = this.fieldsOf(fd);
    const count = move(fd, buffers, fields[FIELD.kind] === KIND.file ? fields[FIELD.position] : undefined);
    fields[FIELD.position] += count;
    return count;
  }

  private fieldsOf(fd: number): Float64Array {
    return this.table.fields.subarray(FIELD.count * fd, FIELD.count * (fd + 1));
  }

  private setPath(fd: number, path: string): void {
    if (path.length > PATH_SIZE) fail('ENAMETOOLONG');
    this.table.paths.set(raw(path), PATH_SIZE * fd);
    this.fieldsOf(fd)[FIELD.pathLength] = path.length;
  }
}
