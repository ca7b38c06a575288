import { ByteWriter } from './bytes.js';

export const ELF_MACHINES = { x86_64: 62, aarch64: 183, riscv64: 243 } as const;
/** Compressed instructions and hardware doubles: the ABI of RISC-V Linux. */
const RISCV_FLAGS = 5;
const HEADER_SIZE = 64;
const SYMBOL_SIZE = 24;
const ET_EXEC = 2;
const SHT = { progbits: 1, symtab: 2, strtab: 3, nobits: 8 } as const;
const SHF = { write: 1, alloc: 2, execute: 4 } as const;
const GLOBAL_FUNCTION = 0x12;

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
  arch: keyof typeof ELF_MACHINES;
  regions: ElfRegion[];
  sections: { name: string; bytes: Uint8Array }[];
}

interface Header {
  name: string;
  type: number;
  bytes?: Uint8Array;
  flags?: number;
  region?: ElfRegion;
  link?: number;
}

function symbolTable(regions: ElfRegion[]): { symbols: Uint8Array; names: Uint8Array } {
  const symbols = new ByteWriter().bytes(new Uint8Array(SYMBOL_SIZE));
  const names = new ByteWriter().u8(0);
  regions.forEach((region, position) => {
    for (const { name, address, size } of region.symbols) {
      symbols
        .u32(names.length)
        .u8(GLOBAL_FUNCTION)
        .u8(0)
        .u16(position + 1)
        .u64(address)
        .u64(size);
      names.cString(name);
    }
  });
  return { symbols: symbols.view(), names: names.view() };
}

function sectionHeaders({ regions, sections }: ElfImage): Header[] {
  const { symbols, names } = symbolTable(regions);
  const headers: Header[] = [
    ...regions.map((region) => ({
      name: region.name,
      type: SHT.nobits,
      flags: SHF.alloc | (region.isCode ? SHF.execute : SHF.write),
      region,
    })),
    ...sections.map(({ name, bytes }) => ({ name, type: SHT.progbits, bytes })),
  ];
  headers.push({ name: '.symtab', type: SHT.symtab, bytes: symbols, link: headers.length + 2 });
  headers.push({ name: '.strtab', type: SHT.strtab, bytes: names }, { name: '.shstrtab', type: SHT.strtab });
  return headers;
}

/** An ELF64 file as the GDB JIT interface takes it: final addresses, no relocations, and sections that hold no code. */
export function writeElf(image: ElfImage): Uint8Array {
  const headers = sectionHeaders(image);
  const names = new ByteWriter().u8(0);
  const nameOffsets = headers.map(({ name }) => {
    const offset = names.length;
    names.cString(name);
    return offset;
  });
  headers[headers.length - 1].bytes = names.view();

  const padded = (size: number): number => Math.ceil(size / 8) * 8;
  const tableOffset = headers.reduce((end, { bytes }) => end + padded(bytes?.length ?? 0), HEADER_SIZE);
  const file = new ByteWriter(tableOffset + (headers.length + 1) * HEADER_SIZE);
  file.bytes([0x7f, 0x45, 0x4c, 0x46, 2, 1, 1]).align(16);
  file.u16(ET_EXEC).u16(ELF_MACHINES[image.arch]).u32(1).u64(0).u64(0).u64(tableOffset);
  file
    .u32(image.arch === 'riscv64' ? RISCV_FLAGS : 0)
    .u16(HEADER_SIZE)
    .u16(0)
    .u16(0);
  file
    .u16(HEADER_SIZE)
    .u16(headers.length + 1)
    .u16(headers.length);
  const offsets = headers.map(({ bytes }) => {
    const offset = file.length;
    file.bytes(bytes ?? []).align(8);
    return offset;
  });
  file.bytes(new Uint8Array(HEADER_SIZE));
  headers.forEach(({ type, bytes, flags, region, link }, i) => {
    const isSymbols = type === SHT.symtab;
    file
      .u32(nameOffsets[i])
      .u32(type)
      .u64(flags ?? 0)
      .u64(region?.address ?? 0);
    file.u64(offsets[i]).u64(region?.size ?? bytes?.length ?? 0);
    file
      .u32(link ?? 0)
      .u32(Number(isSymbols))
      .u64(isSymbols ? 8 : 1)
      .u64(isSymbols ? SYMBOL_SIZE : 0);
  });
  return file.view();
}
