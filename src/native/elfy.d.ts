/** The part of `elfy` that we use. It misreads a 64-bit section's alignment and entry size, so its numbers are left out. */
declare module 'elfy' {
  export interface Section {
    name: string;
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
    shentsize: number;
    shnum: number;
    shstrndx: number;
    body: { programs: Segment[]; sections: Section[] };
  }

  export class Parser {
    parseHeader(bytes: Buffer): Omit<File, 'body'>;
    execute(bytes: Buffer): File;
  }
}
