// The structures of little-endian ELF64 (System V ABI, chapters 4 and 5), for all that reads, writes or edits one.
// `writer/elf.ts` spells out the writing of those that a file has many of, which is several times as fast.
import type { Cursor } from '../cursor.js';

export type Fields<Name extends string> = Partial<Record<Name, number | bigint>>;

const wide = new DataView(new ArrayBuffer(8));

/** Unsigned fields, given in order with their sizes. */
class Struct<Name extends string> {
  readonly size: number = 0;
  /** Each field's offset, for a loop over so many entries that it cannot afford an object for each. */
  readonly at = {} as Record<Name, number>;

  constructor(private readonly sizes: Record<Name, 1 | 2 | 4 | 8>) {
    for (const name in sizes) {
      this.at[name] = this.size;
      this.size += sizes[name];
    }
  }

  read(cursor: Cursor): Record<Name, number> {
    const values = { ...this.at };
    for (const name in values) values[name] = this.sizes[name] === 8 ? cursor.u64() : cursor.uint(this.sizes[name]);
    return values;
  }

  /** Sets some fields of the structure at `start`, and leaves every bit of the others. */
  patch(bytes: Uint8Array, start: number, values: Fields<Name>): Uint8Array {
    for (const name in values) {
      const at = start + this.at[name];
      wide.setBigUint64(0, BigInt(values[name] ?? 0), true);
      for (let i = this.sizes[name] - 1; i >= 0; i--) bytes[at + i] = wide.getUint8(i);
    }
    return bytes;
  }

  /** A new structure, with the other fields of `original`, or zeros. */
  encode(values: Fields<Name>, original: Uint8Array = new Uint8Array(this.size)): Uint8Array {
    return this.patch(new Uint8Array(original.subarray(0, this.size)), 0, values);
  }
}

export const FILE_HEADER = new Struct({
  ...{ magic: 4, classAndOrder: 2, identVersion: 1, osAbi: 1, padding: 8, type: 2, machine: 2, version: 4, entry: 8 },
  ...{ phoff: 8, shoff: 8, flags: 4, ehsize: 2, phentsize: 2, phnum: 2, shentsize: 2, shnum: 2, shstrndx: 2 },
});
export const PROGRAM_HEADER = new Struct({
  type: 4,
  flags: 4,
  offset: 8,
  vaddr: 8,
  paddr: 8,
  filesz: 8,
  memsz: 8,
  align: 8,
});
export const SECTION_HEADER = new Struct({
  ...{ nameOffset: 4, type: 4, flags: 8, addr: 8, offset: 8, size: 8 },
  ...{ link: 4, info: 4, alignment: 8, entrySize: 8 },
});
export const SYMBOL = new Struct({ nameOffset: 4, info: 1, other: 1, section: 2, value: 8, size: 8 });

export type FileHeader = ReturnType<typeof FILE_HEADER.read>;
export type SectionHeader = ReturnType<typeof SECTION_HEADER.read>;

/** `Elf64_Rela`: an offset, a type, a symbol's index and a signed addend. */
export const RELOCATION_SIZE = 24;

/** How each file of ours starts. */
export const IDENTIFICATION = { magic: 0x464c457f, classAndOrder: 0x0102, identVersion: 1, version: 1 } as const;

export function isElf(bytes: Uint8Array): boolean {
  return String.fromCharCode(...bytes.subarray(0, 4)) === '\x7fELF';
}
