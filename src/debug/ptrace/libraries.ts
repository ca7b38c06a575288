// The dynamic loader's list of libraries (`r_debug` and `link_map` in <link.h>).
import { readFileSync } from 'node:fs';
import type { ProcessMemory } from './memory.js';

const AT = { phdr: 3, phnum: 5 };
const PT = { dynamic: 2, interp: 3, phdr: 6 };
const DT_DEBUG = 21;
const PHDR = { size: 56, address: 16, memorySize: 40 };
const R_DEBUG = { first: 8, hook: 16 };
const LINK_MAP = { name: 8, next: 24 };
const PATH_MAX = 4096;
const MAX_LIBRARIES = 10_000;

export const auxiliaryVector = (pid: number): Buffer => readFileSync(`/proc/${pid}/auxv`);

/** Where the value of `tag` is, in a table of 8-byte tags and values. */
function valueOffset(table: Buffer, tag: number): number | undefined {
  for (let at = 0; at + 16 <= table.length; at += 16) if (table.readUInt32LE(at) === tag) return at + 8;
  return undefined;
}

export class Loader {
  /** The loader's own file; a static program has none. */
  readonly path?: string;
  /** The address of the program's `DT_DEBUG` value, which the loader points at its list. */
  private readonly root?: number;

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
    this.path = this.text(addressOf(interp));
  }

  /** The function that the loader calls whenever the list changes. The debugger has a breakpoint there. */
  get hook(): number {
    return this.field(R_DEBUG.hook);
  }

  libraries(): string[] {
    const paths: string[] = [];
    let entry = this.field(R_DEBUG.first);
    for (; entry && paths.length < MAX_LIBRARIES; entry = this.memory.readPointer(entry + LINK_MAP.next)) {
      paths.push(this.text(this.memory.readPointer(entry + LINK_MAP.name)));
    }
    return paths;
  }

  private field(offset: number): number {
    const debug = this.root && this.memory.readPointer(this.root);
    return debug ? this.memory.readPointer(debug + offset) : 0;
  }

  private text(address: number): string {
    return this.memory.read(address, PATH_MAX).toString().split('\0', 1)[0];
  }
}
