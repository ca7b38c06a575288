/** The part of `elfy` that we use. It misreads a 64-bit section's alignment and entry size, so those are left out. */
declare module 'elfy' {
  export interface Section {
    name: string;
    /** `progbits`, `symtab`, `rela`, `nobits` and so on; a number where it knows no name. */
    type: string | number;
    /** Keyed by name (`alloc`, `execinstr`), or by the bit's value where it knows no name. */
    flags: Record<string, true | undefined>;
    addr: number;
    off: number;
    size: number;
    link: number;
    info: number;
    data: Uint8Array;
  }

  export interface Segment {
    type?: string;
    offset: number;
    vaddr: number;
    filesz: number;
    memsz: number;
  }

  export interface File {
    class: '32' | '64';
    endian: 'lsb' | 'msb';
    type?: 'none' | 'rel' | 'exec' | 'dyn' | 'core';
    flags: number;
    phoff: number;
    phentsize: number;
    phnum: number;
    shoff: number;
    shentsize: number;
    shstrndx: number;
    body: { programs: Segment[]; sections: Section[] };
  }

  export function parse(bytes: Buffer): File;
}
