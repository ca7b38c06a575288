// ELF32, for the portable engine's i386 (System V ABI, chapter 4). Nothing of ours reads or edits such a file.
import type { FileHeader } from '../src/read/elf/codec.js';
import type { ByteWriter } from './bytes.js';

type Numbers<Name extends string> = Partial<Record<Name, number | bigint>>;
type SectionField = 'nameOffset' | 'type' | 'flags' | 'addr' | 'offset' | 'size' | 'link' | 'info' | 'alignment';

const EM_386 = 3;
const SIZES = { fileHeader: 52, sectionHeader: 40, symbol: 16 };

export const ELF32 = {
  sizes: SIZES,
  fileHeader(out: ByteWriter, { type, shoff, shnum, shstrndx }: Numbers<keyof FileHeader>): void {
    out.u32(0x464c457f).u8(1).u8(1).u8(1).align(16);
    out.u16(Number(type)).u16(EM_386).u32(1).u32(0).u32(0).u32(Number(shoff)).u32(0);
    out.u16(SIZES.fileHeader).u16(0).u16(0).u16(SIZES.sectionHeader).u16(Number(shnum)).u16(Number(shstrndx));
  },
  sectionHeader(out: ByteWriter, fields: Numbers<SectionField | 'entrySize'>): void {
    const { nameOffset, type, flags, addr, offset, size, link, info, alignment, entrySize } = fields;
    for (const field of [nameOffset, type, flags, addr, offset, size, link, info, alignment, entrySize])
      out.u32(Number(field ?? 0));
  },
  symbol(out: ByteWriter, name: number, address: bigint, size: number, info: number, section: number): void {
    out.u32(name).u32(Number(address)).u32(size).u8(info).u8(0).u16(section);
  },
};
