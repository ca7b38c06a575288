// The dynamic loader's list of libraries (`r_debug` and `link_map` in <link.h>).
import { readFileSync, readlinkSync } from 'node:fs';
import type { ProcessMemory } from './memory.js';

const AT = { phdr: 3, phnum: 5 };
const PT = { dynamic: 2, interp: 3, phdr: 6 };
const DT_DEBUG = 21;
const PHDR = { size: 56, address: 16, memorySize: 40 };
const R_DEBUG = { first: 8, hook: 16, state: 24 };
export const LINK_MAP = { bias: 0, name: 8, dynamic: 16, next: 24, previous: 32, size: 40 };
const PATH_MAX = 4096;
const MAX_LIBRARIES = 10_000;

export const programOf = (pid: number): string => readlinkSync(`/proc/${pid}/exe`);
export const auxiliaryVector = (pid: number): Buffer => readFileSync(`/proc/${pid}/auxv`);

/** Where the value of `tag` is, in a table of 8-byte tags and values. */
function valueOffset(table: Buffer, tag: number): number | undefined {
  for (let at = 0; at + 16 <= table.length; at += 16) if (table.readUInt32LE(at) === tag) return at + 8;
  return undefined;
}

/** `entry` is the address of its `link_map`. */
export interface Library {
  path: string;
  entry: number;
  bias: number;
  dynamic: number;
}

export class Loader {
  private foundHook = 0;
  /** The loader's own file; a static program has none. */
  readonly path?: string;
  /** The address of the program's `DT_DEBUG` value, which the loader points at its list. */
  readonly root?: number;
  private readonly pathAt: number = 0;

  constructor(
    pid: number,
    private readonly memory: ProcessMemory,
  ) {
    const vector = auxiliaryVector(pid);
    const [headers, count] = [AT.phdr, AT.phnum].map((tag) => Number(vector.readBigUInt64LE(valueOffset(vector, tag))));
    const segments = Array.from({ length: count }, (_, i) => memory.read(headers + i * PHDR.size, PHDR.size));
    const [self, dynamic, interp] = [PT.phdr, PT.dynamic, PT.interp].map((type) =>
      segments.find((segment) => segment.readUInt32LE() === type),
    );
    if (!self || !dynamic || !interp) return;
    const addressOf = (segment: Buffer): number =>
      headers + Number(segment.readBigUInt64LE(PHDR.address) - self.readBigUInt64LE(PHDR.address));
    const table = memory.read(addressOf(dynamic), Number(dynamic.readBigUInt64LE(PHDR.memorySize)));
    const offset = valueOffset(table, DT_DEBUG);
    this.root = offset && addressOf(dynamic) + offset;
    this.pathAt = addressOf(interp);
    this.path = this.text(this.pathAt);
  }

  /** Whether this is one of the list's parts that lie in the program itself. */
  isInProgram(address: number): boolean {
    return address === this.root || (address >= this.pathAt && address <= this.pathAt + (this.path?.length ?? -1));
  }

  /** The function that the loader calls whenever the list changes. The debugger has a breakpoint there. */
  get hook(): number {
    this.foundHook ||= this.field(R_DEBUG.hook);
    return this.foundHook;
  }

  /** Where the loader says, at such a call, what it is doing. */
  get stateAt(): number {
    return this.memory.readPointer(this.root ?? 0) + R_DEBUG.state;
  }

  /** The program comes first, with no path. */
  libraries(): Library[] {
    return this.entries().map((entry) => {
      const [bias, dynamic] = [LINK_MAP.bias, LINK_MAP.dynamic].map((at) => this.memory.readPointer(entry + at));
      return { path: this.pathOf(entry), entry, bias, dynamic };
    });
  }

  /** The list as GDB asks for it. Left to walk it, GDB would start from the program's data, at a guest's address. */
  listForGdb(added: Library[], standIn = (path: string): string => path): Buffer {
    const [program, ...libraries] = this.libraries();
    const hex = (address: number): string => `"0x${address.toString(16)}"`;
    const elements = [...libraries, ...added].map(({ path, entry, bias, dynamic }) => {
      const name = (path.startsWith('/') && path !== this.path ? standIn(path) : path).replace(
        /[&<>"]/g,
        (char) => `&#${char.charCodeAt(0)};`,
      );
      return `<library name="${name}" lm=${hex(entry)} l_addr=${hex(bias)} l_ld=${hex(dynamic)} lmid="0x0"/>`;
    });
    const main = program ? ` main-lm=${hex(program.entry)}` : '';
    return Buffer.from(`<library-list-svr4 version="1.0"${main}>${elements.join('')}</library-list-svr4>`);
  }

  private entries(): number[] {
    const entries: number[] = [];
    let entry = this.field(R_DEBUG.first);
    for (; entry && entries.length < MAX_LIBRARIES; entry = this.memory.readPointer(entry + LINK_MAP.next)) {
      entries.push(entry);
    }
    return entries;
  }

  private pathOf(entry: number): string {
    return this.text(this.memory.readPointer(entry + LINK_MAP.name));
  }

  private field(offset: number): number {
    const debug = this.root && this.memory.readPointer(this.root);
    return debug ? this.memory.readPointer(debug + offset) : 0;
  }

  private text(address: number): string {
    return this.memory.read(address, PATH_MAX).toString().split('\0', 1)[0];
  }
}
