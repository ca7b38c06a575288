import { fail } from './errors.js';

/** Linux's ceiling for one process. Pages that are never used cost nothing. */
const CAPACITY = 2 ** 20;
const FREE = 0;
/** Above the host's descriptor, an entry has the number of a preopened folder, from 1. */
const FOLDER_UNIT = 2 ** 21;

/** The guest's descriptors. The table is in shared memory, so that all of its threads have the same ones. */
export class Descriptors {
  constructor(readonly table: Int32Array = new Int32Array(new SharedArrayBuffer(4 * CAPACITY))) {}

  /** Gives the lowest free descriptor. `folder` is the position of a preopened folder. */
  add(host: number, folder: number = -1): number {
    const entry = host + 1 + (folder + 1) * FOLDER_UNIT;
    for (let fd = 0; fd < CAPACITY; fd++) if (Atomics.compareExchange(this.table, fd, FREE, entry) === FREE) return fd;
    return fail('EMFILE');
  }

  host(fd: number): number {
    return hostOf(this.entry(fd));
  }

  /** The position of a preopened folder, or -1. */
  folder(fd: number): number {
    return Math.floor(this.entry(fd) / FOLDER_UNIT) - 1;
  }

  /** Frees a descriptor, or gives it what `successor` had. Returns the host's, which is to be closed. */
  release(fd: number, successor?: number): number {
    this.entry(fd);
    if (successor !== undefined) this.entry(successor);
    const next = successor === undefined ? FREE : Atomics.exchange(this.table, successor, FREE);
    return hostOf(Atomics.exchange(this.table, fd, next) || fail('EBADF'));
  }

  private entry(fd: number): number {
    return (fd < CAPACITY && Atomics.load(this.table, fd)) || fail('EBADF');
  }
}

function hostOf(entry: number): number {
  return (entry % FOLDER_UNIT) - 1;
}
