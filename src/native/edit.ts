import { ByteWriter } from '../../writer/bytes.js';
import { artifactCursor, artifactError, ELF_SIZE, type ElfFile, type ElfSection } from './elf.js';
import { Pieces } from './pieces.js';

/** A section that is not loaded. */
export interface NewSection {
  name: string;
  bytes: Uint8Array;
  alignment?: number;
  /** Makes it a table of relocations for the added section of that name. */
  relocates?: string;
}

/** New contents for a section that is not loaded. */
export interface Replacement {
  section: ElfSection;
  bytes: Uint8Array;
  /** A new `sh_info`. */
  info?: number;
}

export interface ElfEdit {
  replace?: readonly Replacement[];
  /** Asked of each section that is empty or not loaded. */
  drop?: (section: ElfSection) => boolean;
  /** Each replaces any section of the same name. */
  add?: readonly NewSection[];
  /** The one section that stays marked as loaded. */
  loadOnly?: ElfSection;
}

/** An `Elf64_Shdr`, less its name's offset. */
interface Header {
  name: string;
  type: number;
  flags: bigint;
  address: bigint;
  offset: number;
  size: number;
  link: number;
  info: number;
  alignment: number;
  entrySize: number;
}

const SHT = { progbits: 1, rela: 4 } as const;
const SHF_ALLOC = 2n;
const SHF_INFO_LINK = 0x40n;
const SHN = { firstReserved: 0xff00, absolute: 0xfff1 } as const;
const FIELD = { tableOffset: 40, sectionCount: 60, symbolInfo: 4, symbolSection: 6 } as const;
/** No section that we move needs more, and a damaged alignment must not size the output. */
const MAX_ALIGNMENT = 0x10000;

/**
 * The file with other sections and a new section table. All that a linked file loads keeps its bytes and
 * its place; the sections behind that move up, into the room of those that were dropped.
 */
export function editElf(elf: ElfFile, { drop = () => false, add = [], replace = [], loadOnly }: ElfEdit): Pieces {
  const replaced = new Set(add.map(({ name }) => name));
  const isDropped = (section: ElfSection): boolean =>
    section.index !== 0 &&
    section.index !== elf.header.shstrndx &&
    (!section.flags.alloc || section.size === 0) &&
    (replaced.has(section.name) || drop(section));
  const editor = new Editor(elf, isDropped, replace, loadOnly);
  for (const section of add) editor.append(section);
  return editor.finish();
}

function readHeader(elf: ElfFile, { name, index }: ElfSection): Header {
  const cursor = artifactCursor(elf.bytes, 'ELF section table', elf.header.shoff + index * ELF_SIZE.sectionHeader + 4);
  return {
    name,
    type: cursor.u32(),
    flags: cursor.bigU64(),
    address: cursor.bigU64(),
    offset: cursor.u64(),
    size: cursor.u64(),
    link: cursor.u32(),
    info: cursor.u32(),
    alignment: cursor.u64(),
    entrySize: cursor.u64(),
  };
}

/** How much of the file stays where it is: up to the first dropped section, and at least all that has an address. */
function fixedLength(elf: ElfFile, dropped: ElfSection[]): number {
  const { phoff, phnum, phentsize } = elf.header;
  const isPlaced = ({ flags, data }: ElfSection): boolean =>
    elf.header.type !== 'rel' && !!flags.alloc && data.length > 0;
  const loadedEnds = [
    ELF_SIZE.header,
    phoff + phnum * phentsize,
    ...elf.segments.map(({ offset, filesz }) => offset + filesz),
    ...elf.sections.filter(isPlaced).map(({ off, size }) => off + size),
  ];
  const firstDropped = dropped.reduce((first, { off }) => Math.min(first, off), elf.bytes.length);
  return loadedEnds.reduce((last, end) => Math.max(last, end), firstDropped);
}

class Editor {
  private readonly out = new Pieces();
  private readonly headers: Header[];
  /** From old section index to new, for those that are kept. */
  private readonly indices: Map<number, number>;

  constructor(
    private readonly elf: ElfFile,
    isDropped: (section: ElfSection) => boolean,
    private readonly replacements: readonly Replacement[],
    private readonly loadOnly: ElfSection | undefined,
  ) {
    const kept = elf.sections.filter((section) => !isDropped(section));
    this.indices = new Map(kept.map(({ index }, position) => [index, position]));
    const fixed = elf.bytes.subarray(0, fixedLength(elf, elf.sections.filter(isDropped)));
    this.out.add(fixed);
    this.headers = kept.map((section) => this.keep(section, fixed.length));
  }

  append({ name, bytes, relocates, alignment = relocates ? 8 : 1 }: NewSection): void {
    const offset = this.place(bytes, alignment);
    const common = { name, address: 0n, offset, size: bytes.length, alignment };
    if (!relocates) this.headers.push({ ...common, type: SHT.progbits, flags: 0n, link: 0, info: 0, entrySize: 0 });
    else {
      const link = this.renumber(this.elf.symbolTable?.index ?? 0);
      const info = this.headers.findIndex((header) => header.name === relocates);
      this.headers.push({
        ...common,
        type: SHT.rela,
        flags: SHF_INFO_LINK,
        link,
        info,
        entrySize: ELF_SIZE.relocation,
      });
    }
  }

  finish(): Pieces {
    const { out, headers, elf } = this;
    if (headers.length >= SHN.firstReserved) throw artifactError('the ELF file has too many sections');
    // LLVM keeps symbol names in the same table, so the old strings stay.
    const names = new ByteWriter().bytes(elf.sections[elf.header.shstrndx].data);
    const nameOffsets = headers.map(({ name }) => {
      const offset = name ? names.length : 0;
      if (name) names.cString(name);
      return offset;
    });
    const namesIndex = this.renumber(elf.header.shstrndx);
    headers[namesIndex].offset = this.place(names.view(), 1);
    headers[namesIndex].size = names.length;

    const table = new ByteWriter();
    headers.forEach((header, i) => {
      table.u32(nameOffsets[i]).u32(header.type).u64(header.flags).u64(header.address).u64(header.offset);
      table.u64(header.size).u32(header.link).u32(header.info).u64(header.alignment).u64(header.entrySize);
    });
    out.overwrite(FIELD.tableOffset, new ByteWriter().u64(out.add(table.view(), 8)).view());
    out.overwrite(FIELD.sectionCount, new ByteWriter().u16(headers.length).u16(namesIndex).view());
    return out;
  }

  private keep(section: ElfSection, fixedLength: number): Header {
    const header = readHeader(this.elf, section);
    header.link = this.renumber(header.link);
    if (this.loadOnly && section !== this.loadOnly) header.flags &= ~SHF_ALLOC;
    if (section.type === 'rela' || section.flags.info_link) header.info = this.renumber(header.info);
    const replacement = this.replacements.find((candidate) => candidate.section === section);
    const data = replacement?.bytes ?? section.data;
    if (replacement) Object.assign(header, { size: data.length, info: replacement.info ?? header.info });
    const moves = section.off + section.data.length > fixedLength && section.index !== this.elf.header.shstrndx;
    if (moves || replacement) header.offset = this.place(data, header.alignment);
    if (section.type === 'symtab' || section.type === 'dynsym' || section.type === 'group') {
      const contents = new Uint8Array(data);
      if (section.type === 'group') this.renumberGroup(new DataView(contents.buffer));
      else this.renumberSymbols(new DataView(contents.buffer));
      this.out.overwrite(header.offset, contents);
    }
    return header;
  }

  /** A symbol of a dropped section becomes a plain absolute one, so that the others keep their indices. */
  private renumberSymbols(table: DataView): void {
    for (let at = 0; at + ELF_SIZE.symbol <= table.byteLength; at += ELF_SIZE.symbol) {
      const old = table.getUint16(at + FIELD.symbolSection, true);
      if (old >= SHN.firstReserved) continue;
      table.setUint16(at + FIELD.symbolSection, this.indices.get(old) ?? SHN.absolute, true);
      if (!this.indices.has(old)) table.setUint8(at + FIELD.symbolInfo, table.getUint8(at + FIELD.symbolInfo) & 0xf0);
    }
  }

  private renumberGroup(members: DataView): void {
    for (let at = 4; at + 4 <= members.byteLength; at += 4) {
      members.setUint32(at, this.renumber(members.getUint32(at, true)), true);
    }
  }

  private renumber(index: number): number {
    return this.indices.get(index) ?? 0;
  }

  private place(bytes: Uint8Array, alignment: number): number {
    return this.out.add(bytes, Math.min(alignment || 1, MAX_ALIGNMENT));
  }
}
