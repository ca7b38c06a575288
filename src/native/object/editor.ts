import { ByteWriter } from '../../../writer/bytes.js';
import { addString, type SectionFields, stringTable, writeRelocation } from '../../../writer/elf.js';
import { RELOCATION_SIZE, SYMBOL } from '../../read/elf/codec.js';
import { SHF, SHN, SHT, STB, STT } from '../../read/elf/constants.js';
import { editElf, type NewSection, type Replacement } from '../edit.js';
import { artifactCursor, artifactError, type ElfFile, type ElfSection } from '../elf.js';
import type { Pieces } from '../pieces.js';

/** A temporary name, which linkers drop. Assemblers use this one for the same purpose. */
const LABEL = '.L0 ';
/** `Elf64_Rel`, which lacks the addend. */
const SHORT_RELOCATION_SIZE = 16;
const RELOCATION_SYMBOL = 12;

/** A table of relocations whose symbols are numbered as `ObjectEditor` gives them out. */
export class Relocations extends ByteWriter {
  add(site: number, type: number, symbol: number, addend: number): void {
    writeRelocation(this, site, type, symbol, addend);
  }
}

/**
 * Adds sections, relocations and local symbols to a relocatable file. Every old section keeps its index. New symbols
 * are numbered after the old ones until `finish`, which puts them before the globals, as ELF demands.
 */
export class ObjectEditor {
  private readonly table: ElfSection;
  private readonly added: NewSection[] = [];
  private readonly replaced = new Map<ElfSection, Omit<Replacement, 'section'>>();
  private readonly locals: { section: number; value: number; type: number }[] = [];
  private readonly sectionSymbols = new Map<number, number>();
  /** By the index of a member. */
  private readonly groups = new Map<number, ElfSection>();

  constructor(readonly elf: ElfFile) {
    if (!elf.symbolTable) throw artifactError('the object has no symbol table');
    if (elf.sections.some(({ type }) => type === SHT.crel))
      throw artifactError('compact relocations are not supported: assemble without --crel');
    this.table = elf.symbolTable;
    for (const { type, section, index } of elf.symbols)
      if (type === STT.section) this.sectionSymbols.set(section, index);
    for (const group of elf.sections.filter(({ type }) => type === SHT.group)) {
      for (const members = artifactCursor(group.data, group.name, 4); !members.done; )
        this.groups.set(members.u32(), group);
    }
  }

  /** The index that the next added section gets. */
  get nextIndex(): number {
    return this.elf.sections.length + this.added.length;
  }

  /** `beside` is a section whose group, if it has one, the new one joins. */
  add(name: string, bytes: Uint8Array, fields: SectionFields, beside?: ElfSection): number {
    const index = this.nextIndex;
    const group = beside && this.groups.get(beside.index);
    if (group) this.replace(group, new ByteWriter().bytes(this.contentsOf(group)).u32(index).view());
    const flags = Number(fields.flags ?? 0) | (group ? SHF.group : 0);
    this.added.push({
      name,
      bytes,
      alignment: Number(fields.alignment ?? 1),
      fields: { ...fields, flags },
      isAnother: true,
    });
    return index;
  }

  addRelocations(name: string, target: number, entries: Relocations, beside?: ElfSection): void {
    const fields = {
      type: SHT.rela,
      flags: SHF.infoLink,
      link: this.table.index,
      info: target,
      entrySize: RELOCATION_SIZE,
      alignment: 8,
    };
    this.add(`.rela${name}`, entries.view(), fields, beside);
  }

  replace(section: ElfSection, bytes: Uint8Array, fields?: SectionFields): void {
    this.replaced.set(section, { bytes, fields });
  }

  sectionSymbol(section: number): number {
    const symbol = this.sectionSymbols.get(section) ?? this.addLocal(section, 0, STT.section);
    this.sectionSymbols.set(section, symbol);
    return symbol;
  }

  label(section: number, offset: number): number {
    return this.addLocal(section, offset, STT.notype);
  }

  finish(): Pieces {
    const { elf, table } = this;
    for (const section of elf.sections) if (section.link === table.index) this.renumberIn(section);
    for (const { bytes, fields } of this.added)
      if (fields?.type === SHT.rela) this.renumberRelocations(bytes, RELOCATION_SIZE);
    this.insertLocals();
    const replace = Array.from(this.replaced, ([section, replacement]) => ({ section, ...replacement }));
    return editElf(elf, { add: this.added, replace, repack: true });
  }

  private contentsOf(section: ElfSection): Uint8Array {
    return this.replaced.get(section)?.bytes ?? section.data;
  }

  private addLocal(section: number, value: number, type: number): number {
    return this.elf.symbols.length + this.locals.push({ section, value, type }) - 1;
  }

  private finalIndex(symbol: number): number {
    const [firstGlobal, oldCount] = [this.table.info, this.elf.symbols.length];
    if (symbol < firstGlobal) return symbol;
    return symbol < oldCount ? symbol + this.locals.length : symbol - oldCount + firstGlobal;
  }

  private renumberIn(section: ElfSection): void {
    const { type, name, info } = section;
    const bytes = this.contentsOf(section);
    if (type === SHT.group) this.replace(section, bytes, { info: this.finalIndex(info) });
    else if (type === SHT.rela || type === SHT.rel) {
      const entrySize = type === SHT.rela ? RELOCATION_SIZE : SHORT_RELOCATION_SIZE;
      this.replace(section, this.renumberRelocations(bytes.slice(), entrySize), this.replaced.get(section)?.fields);
    } else if (type === SHT.llvmAddrsig) {
      const symbols = new ByteWriter();
      for (const old = artifactCursor(bytes, name); !old.done; ) symbols.uleb(this.finalIndex(old.uleb()));
      this.replace(section, symbols.view());
    }
  }

  private renumberRelocations(entries: Uint8Array, entrySize: number): Uint8Array {
    const view = new DataView(entries.buffer, entries.byteOffset, entries.length);
    for (let at = RELOCATION_SYMBOL; at + 4 <= entries.length; at += entrySize)
      view.setUint32(at, this.finalIndex(view.getUint32(at, true)), true);
    return entries;
  }

  private insertLocals(): void {
    const { elf, table, locals } = this;
    const strings = elf.sections[table.link];
    const names = stringTable(strings.data);
    const label = addString(names, LABEL);
    const symbols = new ByteWriter().copy(table.data, 0, table.info * SYMBOL.size);
    for (const { section, value, type } of locals) {
      symbols
        .u32(type === STT.section ? 0 : label)
        .u8(STB.local | type)
        .u8(0);
      symbols
        .u16(section < SHN.loreserve ? section : SHN.xindex)
        .u64(value)
        .u64(0);
    }
    symbols.copy(table.data, table.info * SYMBOL.size, table.size);
    this.replace(table, symbols.view(), { info: table.info + locals.length });
    this.replace(strings, names.view());
    this.insertLargeIndices();
  }

  /** A section's index that a symbol has no room for stands in a table beside it. */
  private insertLargeIndices(): void {
    const { elf, table, locals } = this;
    const old = elf.sections.find(({ type }) => type === SHT.symtabIndices);
    if (!old && locals.every(({ section }) => section < SHN.loreserve)) return;
    const before = old?.data ?? new Uint8Array(4 * elf.symbols.length);
    const indices = new ByteWriter().copy(before, 0, 4 * table.info);
    for (const { section } of locals) indices.u32(section < SHN.loreserve ? 0 : section);
    indices.copy(before, 4 * table.info, before.length);
    if (old) this.replace(old, indices.view());
    else
      this.add('.symtab_shndx', indices.view(), {
        type: SHT.symtabIndices,
        link: table.index,
        entrySize: 4,
        alignment: 4,
      });
  }
}
