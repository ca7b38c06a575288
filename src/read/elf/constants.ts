// The numbers of ELF that we use, from the System V ABI's chapters 4 and 5.

export const ET = { rel: 1, exec: 2, dyn: 3 } as const;
export const SHT = {
  null: 0,
  progbits: 1,
  symtab: 2,
  strtab: 3,
  rela: 4,
  hash: 5,
  dynamic: 6,
  note: 7,
  nobits: 8,
  rel: 9,
  dynsym: 11,
  group: 17,
  symtabIndices: 18,
  llvmAddrsig: 0x6fff4c03,
  crel: 0x40000014,
} as const;
export const SHF = {
  write: 1,
  alloc: 2,
  execinstr: 4,
  merge: 0x10,
  strings: 0x20,
  infoLink: 0x40,
  linkOrder: 0x80,
  group: 0x200,
  compressed: 0x800,
} as const;
export const SHN = { undef: 0, loreserve: 0xff00, abs: 0xfff1, xindex: 0xffff } as const;
/** A symbol's `info` is one of these plus one of `STT`. */
export const STB = { local: 0, global: 0x10 } as const;
export const STT = { notype: 0, object: 1, func: 2, section: 3, file: 4, tls: 6 } as const;
export const STT_MASK = 0xf;
export const PT = { load: 1, dynamic: 2, gnuStack: 0x6474e551 } as const;
export const PF = { execute: 1, write: 2, read: 4 } as const;
export const DT = { hash: 4, strtab: 5, symtab: 6, strsz: 10, syment: 11 } as const;

/**
 * From each processor's supplement: `e_machine`, `e_flags`, and the relocation types that store a symbol's value plus
 * the addend in 4 and in 8 bytes. RISC-V's flags are Linux's: compressed instructions and hardware doubles.
 */
export const PROCESSORS = {
  x86_64: { machine: 62, flags: 0, absolute32: 10, absolute64: 1 },
  aarch64: { machine: 183, flags: 0, absolute32: 258, absolute64: 257 },
  riscv64: { machine: 243, flags: 5, absolute32: 1, absolute64: 2 },
} as const;

export type Processor = keyof typeof PROCESSORS;
