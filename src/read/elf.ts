/** Facts of the ELF64 format that its readers share. */
import { Cursor } from './cursor.js';

export const STT = { notype: 0, object: 1, func: 2, section: 3, file: 4 } as const;
export const ELF_SIZE = { header: 64, sectionHeader: 64, symbol: 24, relocation: 24 } as const;
export const SHF_COMPRESSED = 0x800;

/** By `e_machine`. */
export const ELF_ARCHITECTURES: Record<number, keyof typeof ABSOLUTE_RELOCATIONS | undefined> = {
  62: 'x86_64',
  183: 'aarch64',
  243: 'riscv64',
};

/** The relocation types that store a symbol's value plus the addend. */
export const ABSOLUTE_RELOCATIONS = {
  x86_64: { word: 10, address: 1 },
  aarch64: { word: 258, address: 257 },
  riscv64: { word: 1, address: 2 },
} as const;

const MAGIC = 0x464c457f;

export function isElf(bytes: Uint8Array): boolean {
  return bytes.length >= 4 && new Cursor(bytes, 'file').u32() === MAGIC;
}
