// All that WASI needs and Node does not offer as a native program has it. Only this file uses koffi or /proc.
import { openSync, readFileSync, readvSync, renameSync, writevSync } from 'node:fs';
import { constants } from 'node:os';
import { ffi } from '../../../jit/native.js';
import { fail } from '../../shared/wasi/errors.js';
import type { FileTime, FolderEntry, Readiness, System } from '../../shared/wasi/system.js';

/** x86-64's numbers. */
const SYS = {
  poll: 7,
  lseek: 8,
  ioctl: 16,
  fcntl: 72,
  getdents64: 217,
  clock_gettime: 228,
  clock_getres: 229,
  utimensat: 280,
};
const [F_GETFL, F_SETFL, FIONREAD] = [3, 4, 0x541b];
const [AT_FDCWD, AT_SYMLINK_NOFOLLOW] = [-100, 0x100];
const [UTIME_NOW, UTIME_OMIT] = [2n ** 30n - 1n, 2n ** 30n - 2n];
const POLL = { read: 1, write: 4, hangUp: 16 };
const DIRENT = { inode: 0, next: 8, size: 16, type: 18, name: 19 };
const NANOSECONDS = 1_000_000_000n;

type Argument = number | bigint | ArrayBufferView | null;
const bound = new Map<string, (...args: Argument[]) => number | bigint>();

function syscall(name: keyof typeof SYS, ...args: Argument[]): number | bigint {
  const { koffi, self } = ffi();
  const types = args.map((arg) => (typeof arg === 'object' ? 'void *' : 'int64_t'));
  const prototype = `int64_t syscall(int64_t, ${types})`;
  const call = bound.get(prototype) ?? self.func(prototype);
  bound.set(prototype, call);
  for (;;) {
    const result = call(SYS[name], ...args);
    if (result !== -1) return result;
    if (koffi.errno() !== constants.errno.EINTR) fail('', -koffi.errno());
  }
}

/** Node ignores these, and a native program dies of them. */
export function restoreSignals(): void {
  const signal = ffi().self.func('void signal(int, void *)');
  for (const name of ['SIGPIPE', 'SIGXFSZ'] as const) signal(constants.signals[name], null);
}

/** The process's arguments or environment, with a character for each byte: Node would decode them as UTF-8. */
export function startStrings(list: 'cmdline' | 'environ'): string[] {
  return readFileSync(`/proc/self/${list}`, 'latin1').split('\0').slice(0, -1);
}

const folderPath = (fd: number): string => `/proc/self/fd/${fd}`;

const seek = (fd: number, offset: bigint, whence: number): bigint => BigInt(syscall('lseek', fd, offset, whence));
const statusFlags = (fd: number): number => Number(syscall('fcntl', fd, F_GETFL));
const setStatusFlags = (fd: number, flags: number): unknown => syscall('fcntl', fd, F_SETFL, flags);

/** In nanoseconds. WASI numbers its four clocks as Linux does. */
function readClock(what: 'clock_gettime' | 'clock_getres', clock: number): bigint {
  const time = new BigInt64Array(2);
  syscall(what, clock, time);
  return time[0] * NANOSECONDS + time[1];
}

/** To the nanosecond. */
function setTimes(file: number | Buffer, times: FileTime[]): void {
  const fields = times.flatMap((time) =>
    typeof time === 'bigint' ? [time / NANOSECONDS, time % NANOSECONDS] : [0n, time === 'now' ? UTIME_NOW : UTIME_OMIT],
  );
  const list = BigInt64Array.from(fields);
  if (typeof file === 'number') syscall('utimensat', file, null, list, 0);
  else syscall('utimensat', AT_FDCWD, Buffer.concat([file, Buffer.of(0)]), list, AT_SYMLINK_NOFOLLOW);
}

function* folderEntries(fd: number, position: bigint): Generator<FolderEntry> {
  seek(fd, position, 0);
  const room = Buffer.alloc(4096);
  for (;;) {
    const end = syscall('getdents64', fd, room, room.length);
    if (end === 0) return;
    for (let at = 0; at < end; at += room.readUInt16LE(at + DIRENT.size)) {
      yield {
        name: room.subarray(at + DIRENT.name, room.indexOf(0, at + DIRENT.name)),
        inode: room.readBigUInt64LE(at + DIRENT.inode),
        mode: room[at + DIRENT.type] << 12,
        next: room.readBigInt64LE(at + DIRENT.next),
      };
    }
  }
}

function unreadBytes(fd: number): number {
  const count = new Uint32Array(1);
  try {
    syscall('ioctl', fd, FIONREAD, count);
  } catch {
    // Most devices do not say.
  }
  return count[0];
}

const neverNotified = new Int32Array(new SharedArrayBuffer(4));

function poll(waits: { fd: number; writes: boolean }[], milliseconds: number): (Readiness | undefined)[] {
  if (waits.every(({ fd }) => fd < 0)) {
    Atomics.wait(neverNotified, 0, 0, milliseconds);
    return [];
  }
  const list = Int32Array.from(waits.flatMap(({ fd, writes }) => [fd, writes ? POLL.write : POLL.read]));
  syscall('poll', list, waits.length, Math.min(Math.ceil(milliseconds), 2 ** 31 - 1));
  return waits.map(({ fd, writes }, at) => {
    const happened = list[2 * at + 1] >>> 16;
    return happened ? { bytes: writes ? 0 : unreadBytes(fd), hungUp: (happened & POLL.hangUp) !== 0 } : undefined;
  });
}

export const linux: System = {
  ...{ open: openSync, rename: renameSync, read: readvSync, write: writevSync, seek },
  ...{ folderPath, folderEntries, statusFlags, setStatusFlags, setTimes, readClock, poll },
};
