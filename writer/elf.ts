import {
  FILE_HEADER,
  type Fields,
  type FileHeader,
  IDENTIFICATION,
  SECTION_HEADER,
  type SectionHeader,
  SYMBOL,
} from '../src/read/elf/codec.js';
import { ET, PROCESSORS, type Processor, SHF, SHT, STB, STT } from '../src/read/elf/constants.js';
import { ByteWriter, joined } from './bytes.js';
import { ELF32 } from './elf32.js';

export interface ElfSymbol {
  name: string;
  address: bigint;
  size: number;
  /** The code only jumps on to a function. */
  forwards?: boolean;
}

/** Memory that the image describes but does not hold. */
export interface ElfRegion {
  name: string;
  address: bigint;
  size: bigint;
  isCode: boolean;
  symbols: ElfSymbol[];
}

export interface ElfImage {
  arch: Processor | 'i386';
  regions: ElfRegion[];
  sections: { name: string; bytes: Uint8Array }[];
}

export type SectionFields = Fields<keyof SectionHeader>;

/** The strings of `old` keep their offsets. */
export function stringTable(old: ArrayLike<number> = [0]): ByteWriter {
  return new ByteWriter().bytes(old);
}

/** Returns the string's offset in the table. */
export function addString(table: ByteWriter, text: string): number {
  const offset = table.length;
  if (text) table.cString(text);
  return text ? offset : 0;
}

/** The fields of a symbol table's header, where only the null symbol is local. */
export const SYMBOL_TABLE = { type: SHT.symtab, info: 1, alignment: 8, entrySize: SYMBOL.size } as const;

const COMMON_HEADER = FILE_HEADER.encode({
  ...IDENTIFICATION,
  ehsize: FILE_HEADER.size,
  shentsize: SECTION_HEADER.size,
});

export function writeFileHeader(out: ByteWriter, arch: Processor, fields: Fields<keyof FileHeader>): void {
  const { machine, flags } = PROCESSORS[arch];
  FILE_HEADER.patch(FILE_HEADER.patch(out.bytes(COMMON_HEADER).buffer, 0, fields), 0, { machine, flags });
}

export function writeSectionHeader(out: ByteWriter, fields: SectionFields): void {
  const { nameOffset = 0, type = 0, flags = 0, addr = 0, offset = 0, size = 0, link = 0, info = 0 } = fields;
  out.u32(Number(nameOffset)).u32(Number(type)).u64(flags).u64(addr).u64(offset).u64(size);
  out.u32(Number(link)).u32(Number(info));
  out.u64(fields.alignment ?? 0).u64(fields.entrySize ?? 0);
}

export function writeSymbol(
  out: ByteWriter,
  names: ByteWriter,
  symbol: ElfSymbol,
  info: number,
  section: number,
): void {
  writeSymbolEntry(out, addString(names, symbol.name), symbol.address, symbol.size, info, section);
}

function writeSymbolEntry(
  out: ByteWriter,
  name: number,
  address: bigint,
  size: number,
  info: number,
  section: number,
): void {
  out.u32(name).u8(info).u8(0).u16(section).u64(address).u64(size);
}

export function writeRelocation(out: ByteWriter, offset: number, type: number, symbol: number, addend: number): void {
  out.u64(offset).u32(type).u32(symbol).u64(addend);
}

const elf64 = (arch: Processor): typeof ELF32 => ({
  sizes: { fileHeader: FILE_HEADER.size, sectionHeader: SECTION_HEADER.size, symbol: SYMBOL.size },
  fileHeader: (out, fields) => writeFileHeader(out, arch, fields),
  sectionHeader: writeSectionHeader,
  symbol: writeSymbolEntry,
});

/** An ELF file as the GDB JIT interface takes it: final addresses, no relocations, and sections that hold no code. */
export const writeElf = (image: ElfImage): Uint8Array => joined(elfParts(image));

/** The same in pieces, among which are the sections' own bytes. */
export function elfParts({ arch, regions, sections }: ElfImage): Uint8Array[] {
  const format = arch === 'i386' ? ELF32 : elf64(arch);
  const { sizes } = format;
  const [symbols, symbolNames, sectionNames] = [new ByteWriter(), stringTable(), stringTable()];
  const parts: { name: string; type: number; bytes?: Uint8Array; region?: ElfRegion }[] = [];
  symbols.bytes(new Uint8Array(sizes.symbol));
  for (const region of regions) {
    const section = parts.push({ name: region.name, type: SHT.nobits, region });
    for (const { name, address, size } of region.symbols)
      format.symbol(symbols, addString(symbolNames, name), address, size, STB.global | STT.func, section);
  }
  for (const { name, bytes } of sections) parts.push({ name, type: SHT.progbits, bytes });
  parts.push({ name: '.symtab', type: SHT.symtab, bytes: symbols.view() });
  const link = parts.push({ name: '.strtab', type: SHT.strtab, bytes: symbolNames.view() });
  const shstrndx = parts.push({ name: '.shstrtab', type: SHT.strtab });
  const nameOffsets = parts.map(({ name }) => addString(sectionNames, name));
  parts[shstrndx - 1].bytes = sectionNames.view();

  const padded = (size: number = 0): number => Math.ceil(size / 8) * 8;
  const shoff = parts.reduce((end, { bytes }) => end + padded(bytes?.length), padded(sizes.fileHeader));
  const [start, table] = [new ByteWriter(), new ByteWriter()];
  format.fileHeader(start, { type: ET.exec, shoff, shnum: parts.length + 1, shstrndx });
  const pieces = [start.align(8).view()];
  let end = start.length;
  const headers = parts.map(({ type, bytes, region }, i) => {
    const flags = region ? SHF.alloc | (region.isCode ? SHF.execinstr : SHF.write) : 0;
    const [offset, size] = [end, region?.size ?? bytes?.length];
    if (bytes) pieces.push(bytes, new Uint8Array(padded(bytes.length) - bytes.length));
    end += padded(bytes?.length);
    const header = { nameOffset: nameOffsets[i], type, flags, addr: region?.address, offset, size, alignment: 1 };
    return type === SHT.symtab ? Object.assign(header, SYMBOL_TABLE, { link, entrySize: sizes.symbol }) : header;
  });
  for (const header of [{}, ...headers]) format.sectionHeader(table, header);
  return [...pieces, table.view()];
}
