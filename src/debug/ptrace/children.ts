// What GDB needs to see the code of an application's child processes.
import type { Arrival } from '../../engines/shared/session-link.js';
import { JitMirror } from './jit-mirror.js';
import { LINK_MAP, type Library, Loader, programOf } from './libraries.js';
import type { Tracee } from './tracee.js';

/** No process has these addresses. Each added library has a `link_map` there, and then its path. */
const LINK_MAPS = 2 ** 49;
const LINK_MAP_ROOM = 8192;

export class Children {
  readonly mirror: JitMirror;
  /** They follow the program's own libraries. */
  readonly libraries: Library[] = [];

  /** `prepare` is called before GDB hears of a file. */
  constructor(
    private readonly tracee: Tracee,
    mirrorPath: string,
    private readonly prepare: (path: string) => void,
  ) {
    this.mirror = new JitMirror(mirrorPath);
    tracee.onCode = (pid, memory) => this.mirror.update(pid, memory);
  }

  /** Takes on a child that is about to register code. */
  admit({ pid, notify, descriptor }: Arrival): void {
    const member = this.tracee.admit(pid, notify);
    if (!member) return;
    this.mirror.follow(pid, descriptor);
    this.add(this.mirror.library);
    // For backtraces, where the command itself is not the same Node.
    const [program, ...libraries] = new Loader(pid, member.memory).libraries();
    if (!program || programOf(pid) === programOf(this.tracee.pid)) return;
    this.add({ ...program, path: programOf(pid) });
    for (const library of libraries) if (library.path.includes('/libnode')) this.add(library);
  }

  /** The members' memory, and ours. A GDB without XML walks the loader's list itself, so that goes on into ours. */
  read(address: number, length: number, loader?: Loader): Buffer {
    if (this.mirror.holds(address)) return this.mirror.read(address, length);
    const index = Math.floor((address - LINK_MAPS) / LINK_MAP_ROOM);
    const lastOwn = (): number | undefined => loader?.libraries().at(-1)?.entry;
    if (this.libraries[index]) {
      const offset = address - this.libraries[index].entry;
      return this.linkMap(index, lastOwn()).subarray(offset, offset + length);
    }
    const bytes = this.tracee.members.read(address, length);
    if (bytes.length === LINK_MAP.size && this.libraries.length > 0 && address === lastOwn()) {
      bytes.writeBigUInt64LE(BigInt(LINK_MAPS), LINK_MAP.next);
    }
    return bytes;
  }

  private add(library: Omit<Library, 'entry'>): void {
    if (this.libraries.some(({ path }) => path === library.path)) return;
    this.prepare(library.path);
    this.libraries.push({ ...library, entry: LINK_MAPS + this.libraries.length * LINK_MAP_ROOM });
    this.mirror.announceLibraries();
  }

  private linkMap(index: number, lastOwn: number = 0): Buffer {
    const { path, entry, bias, dynamic } = this.libraries[index];
    const [previous = lastOwn, next = 0] = [index - 1, index + 1].map((other) => this.libraries[other]?.entry);
    const bytes = Buffer.alloc(LINK_MAP_ROOM);
    for (const [name, value] of Object.entries({ bias, name: entry + LINK_MAP.size, dynamic, next, previous })) {
      bytes.writeBigUInt64LE(BigInt(value), LINK_MAP[name as keyof typeof LINK_MAP]);
    }
    bytes.write(path, LINK_MAP.size);
    return bytes;
  }
}
