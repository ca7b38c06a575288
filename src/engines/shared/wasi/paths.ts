// Calls that name a file. A name is a string with a character for each byte, as it need not be UTF-8.
import { isUtf8 } from 'node:buffer';
import * as fs from 'node:fs';
import type { Descriptors } from './descriptors.js';
import { fail } from './errors.js';
import { filestat, fileTimes, hostFlags, RIGHT } from './files.js';
import type { GuestMemory } from './memory.js';
import type { System } from './system.js';

/** Deno cannot word the error of a `mkdir` whose path is bytes. */
const textIfUtf8 = (path: Buffer): Buffer | string => (isUtf8(path) ? path.toString() : path);

const { O_CREAT, O_DIRECTORY, O_EXCL, O_TRUNC, O_NOFOLLOW, O_RDONLY, O_RDWR, O_WRONLY } = fs.constants;
/** In the order of the bits of `oflags`. */
const OPEN_FLAGS = [O_CREAT, O_DIRECTORY, O_EXCL, O_TRUNC];
const MAX_LINKS = 40;

/** When a link at the end of a path is followed. A call that makes or removes the entry itself never does. */
type Follow = 'always' | 'before a slash' | 'never';

const raw = (name: string): Buffer => Buffer.from(name, 'latin1');
const lookUp = (flags: number): Follow => (flags & 1 ? 'always' : 'before a slash');

/** Walks one name at a time, and follows links itself, so that it sees each step out of the folder. */
function beneath(folder: string, path: string, follow: Follow): Buffer {
  if (path === '') fail('ENOENT');
  let [reached, left] = [folder, path];
  for (let depth = 0, links = 0; ; ) {
    const [, name, slashes, rest] = /^([^/]+)(\/*)(.*)$/s.exec(left) ?? fail('ENOTCAPABLE');
    const next = `${reached}/${name}`;
    const follows = rest !== '' || follow === 'always' || (follow === 'before a slash' && slashes !== '');
    if (follows && fs.lstatSync(raw(next), { throwIfNoEntry: false })?.isSymbolicLink()) {
      if (++links > MAX_LINKS) fail('ELOOP');
      left = fs.readlinkSync(raw(next), 'latin1') + slashes + rest;
      continue;
    }
    depth += name === '..' ? -1 : Number(name !== '.');
    if (depth < 0) fail('ENOTCAPABLE');
    if (rest === '') return raw(next + slashes);
    [reached, left] = [next, rest];
  }
}

function accessMode(rights: number, flags: number): number {
  // Some libraries ask for every right to a folder.
  if (!(rights & RIGHT.write) || flags & O_DIRECTORY) return O_RDONLY;
  return rights & RIGHT.read ? O_RDWR : O_WRONLY;
}

export function pathCalls(system: System, memory: GuestMemory, descriptors: Descriptors) {
  const text = (address: number, size: number): string => {
    const name = memory.bytes(address, size).toString('latin1');
    return name.includes('\0') ? fail('EINVAL') : name;
  };
  const resolve = (fd: number, path: number, size: number, follow: Follow = 'never'): Buffer =>
    beneath(system.folderPath(descriptors.host(fd)), text(path, size), follow);

  return {
    path_open(...args: [number, number, number, number, number, bigint, bigint, number, number]) {
      const [fd, lookup, path, size, how, rights, , status, result] = args;
      const flags = hostFlags(how, OPEN_FLAGS) | hostFlags(status);
      const file = resolve(fd, path, size, flags & O_CREAT && flags & O_EXCL ? 'never' : lookUp(lookup));
      const access = accessMode(Number(rights & BigInt(RIGHT.all)), flags);
      memory.setU32(result, descriptors.add(system.open(file, flags | access | O_NOFOLLOW)));
    },
    path_filestat_get(fd: number, lookup: number, path: number, size: number, result: number) {
      memory.setU64(result, ...filestat(fs.lstatSync(resolve(fd, path, size, lookUp(lookup)), { bigint: true })));
    },
    path_filestat_set_times(
      fd: number,
      lookup: number,
      path: number,
      size: number,
      ...times: [bigint, bigint, number]
    ) {
      system.setTimes(resolve(fd, path, size, lookUp(lookup)), fileTimes(...times));
    },
    path_create_directory: (fd: number, path: number, size: number) =>
      fs.mkdirSync(textIfUtf8(resolve(fd, path, size))),
    path_remove_directory: (fd: number, path: number, size: number) => fs.rmdirSync(resolve(fd, path, size)),
    path_unlink_file: (fd: number, path: number, size: number) => fs.unlinkSync(resolve(fd, path, size)),
    path_rename(fd: number, path: number, size: number, ...to: [number, number, number]) {
      system.rename(resolve(fd, path, size), resolve(...to));
    },
    path_link(fd: number, lookup: number, path: number, size: number, ...to: [number, number, number]) {
      fs.linkSync(resolve(fd, path, size, lookUp(lookup)), resolve(...to));
    },
    path_symlink(target: number, size: number, ...link: [number, number, number]) {
      fs.symlinkSync(raw(text(target, size)), resolve(...link));
    },
    path_readlink(fd: number, path: number, size: number, buffer: number, room: number, result: number) {
      const target = fs.readlinkSync(resolve(fd, path, size, lookUp(0)), 'buffer');
      memory.setU32(result, target.copy(memory.bytes(buffer, room)));
    },
  };
}
