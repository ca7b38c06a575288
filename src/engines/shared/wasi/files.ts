// Calls on an open file.
import * as fs from 'node:fs';
import { isatty } from 'node:tty';
import type { Descriptors } from './descriptors.js';
import { fail } from './errors.js';
import type { GuestMemory } from './memory.js';
import type { FileTime, System } from './system.js';

const { O_APPEND, O_DSYNC, O_NONBLOCK, O_SYNC, O_RDWR, O_WRONLY } = fs.constants;
const { S_IFMT, S_IFBLK, S_IFCHR, S_IFDIR, S_IFREG, S_IFSOCK, S_IFLNK } = fs.constants;
/** In the order of the bits of `fdflags`. */
const STATUS_FLAGS = [O_APPEND, O_DSYNC, O_NONBLOCK, O_SYNC, O_SYNC];
/** In the order of `filetype`. */
const FILE_TYPES = [0, S_IFBLK, S_IFCHR, S_IFDIR, S_IFREG, -1, S_IFSOCK, S_IFLNK];
export const RIGHT = { read: 1 << 1, seek: 1 << 2, tell: 1 << 5, write: 1 << 6, list: 1 << 14, all: 2 ** 30 - 1 };
const [SEEK_CUR, SEEK_END] = [1, 2];

/** The host's flags for a WASI bit set. */
export function hostFlags(bits: number, flags: number[] = STATUS_FLAGS): number {
  return flags.reduce((all, flag, bit) => ((bits >> bit) & 1 ? all | flag : all), 0);
}

const fileType = (mode: number): number => Math.max(0, FILE_TYPES.indexOf(mode & S_IFMT));

export function filestat({ dev, ino, mode, nlink, size, atimeNs, mtimeNs, ctimeNs }: fs.BigIntStats): bigint[] {
  return [dev, ino, BigInt(fileType(Number(mode))), nlink, size, atimeNs, mtimeNs, ctimeNs];
}

/** Each time has two flag bits: set it as given, or set it to now. */
export function fileTimes(accessed: bigint, modified: bigint, flags: number): FileTime[] {
  return [accessed, modified].map(
    (time, at) => (['unchanged', BigInt.asUintN(64, time), 'now'] as const)[(flags >> (2 * at)) & 3] ?? fail('EINVAL'),
  );
}

/** Node would take a negative offset for the current one, and a negative size for 0. */
const unsigned = (value: bigint): number => (value < 0n ? fail('EINVAL') : Number(value));

/** A C library learns the access mode from these, and knows a terminal as a character device that cannot seek. */
function rights(host: number, flags: number): number {
  const denied = flags & O_RDWR ? 0 : flags & O_WRONLY ? RIGHT.read | RIGHT.list : RIGHT.write;
  return RIGHT.all & ~denied & ~(isatty(host) ? RIGHT.seek | RIGHT.tell : 0);
}

export function fileCalls(system: System, memory: GuestMemory, descriptors: Descriptors, folderNames: string[]) {
  const host = (fd: number): number => descriptors.host(fd);
  const folderName = (fd: number): Buffer => Buffer.from(folderNames[descriptors.folder(fd)] ?? fail('EBADF'));
  const noSocket = (fd: number): never => fail(host(fd) < 0 ? 'EBADF' : 'ENOTSOCK');
  const transfer =
    (move: 'read' | 'write') =>
    (fd: number, list: number, count: number, offset: bigint | undefined, result: number): void => {
      const [file, position] = [host(fd), offset === undefined ? undefined : unsigned(offset)];
      memory.setU32(result, count && system[move](file, memory.vectors(list, count), position));
    };
  const [read, write] = [transfer('read'), transfer('write')];

  return {
    fd_read: (fd: number, list: number, count: number, result: number) => read(fd, list, count, undefined, result),
    fd_write: (fd: number, list: number, count: number, result: number) => write(fd, list, count, undefined, result),
    fd_pread: read,
    fd_pwrite: write,
    fd_seek(fd: number, offset: bigint, whence: number, result: number) {
      memory.setU64(result, whence > SEEK_END ? fail('EINVAL') : system.seek(host(fd), offset, whence));
    },
    fd_tell: (fd: number, result: number) => memory.setU64(result, system.seek(host(fd), 0n, SEEK_CUR)),
    fd_close: (fd: number) => fs.closeSync(descriptors.release(fd)),
    fd_renumber: (from: number, to: number) => (from === to ? host(to) : fs.closeSync(descriptors.release(to, from))),
    fd_sync: (fd: number) => fs.fsyncSync(host(fd)),
    fd_datasync: (fd: number) => fs.fdatasyncSync(host(fd)),
    fd_advise: host,
    fd_allocate(fd: number, offset: bigint, size: bigint) {
      const end = unsigned(offset) + (unsigned(size) || fail('EINVAL'));
      if (!(system.statusFlags(host(fd)) & (O_RDWR | O_WRONLY))) fail('EBADF');
      if (end > fs.fstatSync(host(fd)).size) fs.ftruncateSync(host(fd), end);
    },

    fd_fdstat_get(fd: number, result: number) {
      const [{ mode }, flags] = [fs.fstatSync(host(fd)), system.statusFlags(host(fd))];
      const bits = STATUS_FLAGS.reduce((all, flag, bit) => all | (Number((flags & flag) === flag) << bit), 0);
      memory.setU64(result, fileType(mode) | (bits << 16), rights(host(fd), flags), RIGHT.all);
    },
    fd_fdstat_set_flags: (fd: number, bits: number) => system.setStatusFlags(host(fd), hostFlags(bits)),
    fd_fdstat_set_rights: host,
    fd_filestat_get(fd: number, result: number) {
      memory.setU64(result, ...filestat(fs.fstatSync(host(fd), { bigint: true })));
    },
    fd_filestat_set_size: (fd: number, size: bigint) => fs.ftruncateSync(host(fd), unsigned(size)),
    fd_filestat_set_times(fd: number, accessed: bigint, modified: bigint, flags: number) {
      system.setTimes(host(fd), fileTimes(accessed, modified, flags));
    },

    fd_prestat_get: (fd: number, result: number) => memory.setU64(result, BigInt(folderName(fd).length) << 32n),
    fd_prestat_dir_name: (fd: number, buffer: number, size: number) => folderName(fd).copy(memory.bytes(buffer, size)),
    /** The last entry may be cut short: a full buffer tells the guest to ask again. */
    fd_readdir(fd: number, buffer: number, size: number, cookie: bigint, result: number) {
      const room = memory.bytes(buffer, size);
      let used = 0;
      for (const { name, inode, mode, next } of system.folderEntries(host(fd), cookie)) {
        const header = BigUint64Array.of(next, inode, BigInt(name.length) | (BigInt(fileType(mode)) << 32n));
        used += Buffer.concat([new Uint8Array(header.buffer), name]).copy(room, used);
        if (used === size) break;
      }
      memory.setU32(result, used);
    },

    sock_accept: noSocket,
    sock_recv: noSocket,
    sock_send: noSocket,
    sock_shutdown: noSocket,
  };
}
