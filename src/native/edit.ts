import { ByteWriter } from '../../writer/bytes.js';
import { addString, type SectionFields, stringTable, writeSectionHeader } from '../../writer/elf.js';
import { FILE_HEADER, RELOCATION_SIZE, SYMBOL } from '../read/elf/codec.js';
import { SHF, SHN, SHT, STT_MASK } from '../read/elf/constants.js';
import { artifactError, type ElfFile, type ElfSection } from './elf.js';
import { Pieces } from './pieces.js';

/** A section that is not loaded. */
export interface NewSection {
  name: string;
  bytes: Uint8Array;
  alignment?: number;
  /** Makes it a table of relocations for the added section of that name. */
  relocates?: string;
  /** Other fields than the usual ones. */
  fields?: SectionFields;
  /** It does not replace a section of the same name. */
  isAnother?: boolean;
}

/** New contents for a section that is not loaded. */
export interface Replacement {
  section: ElfSection;
  bytes: Uint8Array;
  /** Other new fields than its place and size. */
  fields?: SectionFields;
}

export interface ElfEdit {
  replace?: readonly Replacement[];
  /** Asked of each section that is empty or not loaded. */
  drop?: (section: ElfSection) => boolean;
  /** Each replaces any section of the same name. */
  add?: readonly NewSection[];
  /** The one section that stays marked as loaded. */
  loadOnly?: ElfSection;
  /** Places every section of a relocatable file anew, so that replaced ones leave no hole. */
  repack?: boolean;
}

/** A section of the output: the fields that it has anew, and the section whose other fields it keeps. */
interface Header {
  name: string;
  fields: SectionFields;
  original?: ElfSection;
}

/** No section that we move needs more, and a damaged alignment must not size the output. */
const MAX_ALIGNMENT = 0x10000;

/**
 * The file with other sections and a new section table. All that a linked file loads keeps its bytes and
 * its place; the sections behind that move up, into the room of those that were dropped.
 */
export function editElf(elf: ElfFile, edit: ElfEdit): Pieces {
  const { drop = () => false, add = [] } = edit;
  const replaced = new Set(add.flatMap(({ name, isAnother }) => (isAnother ? [] : name)));
  const isDropped = (section: ElfSection): boolean =>
    section.index !== 0 &&
    section.index !== elf.namesIndex &&
    (!(section.flags & SHF.alloc) || section.size === 0) &&
    (replaced.has(section.name) || drop(section));
  const editor = new Editor(elf, isDropped, edit);
  for (const section of add) editor.append(section);
  return editor.finish();
}

/** How much of the file stays where it is: up to the first dropped section, and at least all that has an address. */
function fixedLength(elf: ElfFile, dropped: ElfSection[]): number {
  const { phoff, phnum, phentsize } = elf.header;
  const isPlaced = ({ flags, data }: ElfSection): boolean =>
    elf.header.type !== 'rel' && !!(flags & SHF.alloc) && data.length > 0;
  const loadedEnds = [
    FILE_HEADER.size,
    phoff + phnum * phentsize,
    ...elf.segments.map(({ offset, filesz }) => offset + filesz),
    ...elf.sections.filter(isPlaced).map(({ offset, size }) => offset + size),
  ];
  const firstDropped = dropped.reduce((first, { offset }) => Math.min(first, offset), elf.bytes.length);
  return loadedEnds.reduce((last, end) => Math.max(last, end), firstDropped);
}

class Editor {
  private readonly out = new Pieces();
  private readonly headers: Header[];
  /** From old section index to new, for those that are kept. */
  private readonly indices: Map<number, number>;
  private readonly replacements: Map<ElfSection, Replacement>;
  private readonly loadOnly: ElfSection | undefined;

  constructor(
    private readonly elf: ElfFile,
    isDropped: (section: ElfSection) => boolean,
    { replace = [], loadOnly, repack }: ElfEdit,
  ) {
    this.replacements = new Map(replace.map((replacement) => [replacement.section, replacement]));
    this.loadOnly = loadOnly;
    const kept = elf.sections.filter((section) => !isDropped(section));
    this.indices = new Map(kept.map(({ index }, position) => [index, position]));
    const fixed = elf.bytes.subarray(0, repack ? FILE_HEADER.size : fixedLength(elf, elf.sections.filter(isDropped)));
    if (kept.length < elf.sections.length && elf.sections.length >= SHN.loreserve)
      throw artifactError('the ELF file has too many sections');
    this.out.add(fixed);
    this.headers = kept.map((section) => this.keep(section, fixed.length));
  }

  append({ name, bytes, relocates, alignment = relocates ? 8 : 1, fields: others }: NewSection): void {
    const fields = { type: SHT.progbits, offset: this.place(bytes, alignment), size: bytes.length, alignment };
    const relocationFields = relocates && {
      type: SHT.rela,
      flags: SHF.infoLink,
      link: this.renumber(this.elf.symbolTable?.index ?? 0),
      info: this.headers.findIndex((header) => header.name === relocates),
      entrySize: RELOCATION_SIZE,
    };
    this.headers.push({ name, fields: { ...fields, ...relocationFields, ...others } });
  }

  finish(): Pieces {
    const { out, headers, elf } = this;
    // LLVM keeps symbol names in the same table, so the old strings stay.
    const oldNames = elf.sections[elf.namesIndex];
    const names = stringTable(this.replacements.get(oldNames)?.bytes ?? oldNames.data);
    const offsets = new Map<string, number>();
    for (const { name, fields, original } of headers) {
      if (original) continue;
      fields.nameOffset = offsets.get(name) ?? addString(names, name);
      offsets.set(name, fields.nameOffset);
    }
    const shstrndx = this.renumber(elf.namesIndex);
    // What the file's header has no room for goes into the null section's.
    const isLarge = (number: number): boolean => number >= SHN.loreserve;
    Object.assign(headers[0].fields, {
      size: isLarge(headers.length) ? headers.length : 0,
      link: isLarge(shstrndx) ? shstrndx : 0,
    });
    Object.assign(headers[shstrndx].fields, { offset: this.place(names.view(), 1), size: names.length });

    const table = new ByteWriter();
    for (const { fields, original } of headers) {
      if (original) table.bytes(elf.editedHeader(original, fields));
      else writeSectionHeader(table, fields);
    }
    const fields = {
      shoff: out.add(table.view(), 8),
      shnum: isLarge(headers.length) ? 0 : headers.length,
      shstrndx: isLarge(shstrndx) ? SHN.xindex : shstrndx,
    };
    out.overwrite(0, FILE_HEADER.encode(fields, elf.bytes));
    return out;
  }

  private keep(section: ElfSection, fixedLength: number): Header {
    const { name, type, flags, index, alignment } = section;
    const replacement = this.replacements.get(section);
    const data = replacement?.bytes ?? section.data;
    const moves = section.offset + section.data.length > fixedLength;
    const offset =
      (moves || replacement) && index !== this.elf.namesIndex ? this.place(data, alignment) : section.offset;
    const fields: SectionFields = { offset, link: this.renumber(section.link) };
    if (this.loadOnly && section !== this.loadOnly) fields.flags = flags - (flags & SHF.alloc);
    if (type === SHT.rela || flags & SHF.infoLink) fields.info = this.renumber(section.info);
    if (replacement) Object.assign(fields, { size: data.length }, replacement.fields);
    const namesSections = type === SHT.symtab || type === SHT.dynsym || type === SHT.group;
    if (namesSections && this.indices.size < this.elf.sections.length) {
      const contents = new Uint8Array(data);
      if (type === SHT.group) this.renumberGroup(new DataView(contents.buffer));
      else this.renumberSymbols(new DataView(contents.buffer));
      this.out.overwrite(offset, contents);
    }
    return { name, fields, original: section };
  }

  /** A symbol of a dropped section becomes a plain absolute one, so that the others keep their indices. */
  private renumberSymbols(table: DataView): void {
    const { info, section } = SYMBOL.at;
    for (let at = 0; at + SYMBOL.size <= table.byteLength; at += SYMBOL.size) {
      const old = table.getUint16(at + section, true);
      if (old >= SHN.loreserve) continue;
      table.setUint16(at + section, this.indices.get(old) ?? SHN.abs, true);
      if (!this.indices.has(old)) table.setUint8(at + info, table.getUint8(at + info) & ~STT_MASK);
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
