import { Cursor } from '../cursor.js';
import { hex, InputError, type InputKind } from '../errors.js';
import { FILE_HEADER, type FileHeader, IDENTIFICATION, SECTION_HEADER, type SectionHeader, SYMBOL } from './codec.js';
import { ET, PROCESSORS, type Processor, SHF, SHN, SHT, STT_MASK } from './constants.js';
import { FORMULAS } from './relocations.js';

export interface ElfSection extends SectionHeader {
  index: number;
  name: string;
  /** As the file has it. Empty for a section that takes no room there. */
  data: Uint8Array;
}

export interface ElfSymbol {
  index: number;
  name: string;
  /** One of `STT`. */
  type: number;
  global: boolean;
  /** The index of the section that defines it; 0 when it is undefined, and negative when it is in none. */
  section: number;
  /** An offset in that section in a relocatable file, else an address. */
  value: number;
  size: number;
}

export interface ElfRelocation {
  offset: number;
  type: number;
  symbol: ElfSymbol;
  addend: number;
}

/** A reserved index of a section is counted down from this, as a large file has real ones that high. */
const RESERVED_END = 0x10000;
/** The `section` of a symbol whose value is a plain number. */
export const ABSOLUTE = SHN.abs - RESERVED_END;

/** Takes a compressed section, with its header. */
export type Inflate = (name: string, data: Uint8Array) => Uint8Array;

/** A view of the sections, symbols and relocations of an ELF64 object, executable or shared library. */
export class ElfReader {
  readonly fileHeader: FileHeader;
  readonly sections: ElfSection[];
  /** The index of the section that holds the sections' names. */
  readonly namesIndex: number;
  /** Absent in a stripped file. */
  readonly symbolTable?: ElfSection;
  /** By the index of the section that they apply to. */
  private readonly relocationTables = new Map<number, ElfSection[]>();
  private cachedSymbols?: ElfSymbol[];

  constructor(
    readonly bytes: Uint8Array,
    private readonly input: InputKind,
    /** The sections' names and contents, where the caller has them. */
    known?: Pick<ElfSection, 'name' | 'data'>[],
  ) {
    this.fileHeader = FILE_HEADER.read(this.open(bytes, 'ELF header'));
    const { classAndOrder, shoff, shnum, shstrndx } = this.fileHeader;
    if (classAndOrder !== IDENTIFICATION.classAndOrder) this.fail('only 64-bit little-endian ELF is supported');
    const table = this.open(bytes, 'ELF section table', shoff);
    const headers = shoff > 0 ? [SECTION_HEADER.read(table)] : [];
    // A file with very many sections has these two numbers in the header of its null section.
    for (const count = shnum || headers[0]?.size; headers.length < count; ) headers.push(SECTION_HEADER.read(table));
    this.namesIndex = shstrndx === SHN.xindex ? headers[0]?.link : shstrndx;
    const names = headers[this.namesIndex] ?? this.fail('the ELF file has no table of section names');
    this.sections = headers.map((header, index) => {
      const { name, data } = known?.[index] ?? {
        name: this.open(bytes, 'ELF section names', names.offset + header.nameOffset).cString(),
        data: bytes.subarray(header.offset, header.offset + header.size),
      };
      // A plain view, because `slice` of a Buffer does not copy.
      return {
        ...header,
        index,
        name,
        data: new Uint8Array(data.buffer, data.byteOffset, hasData(header) ? data.length : 0),
      };
    });
    this.symbolTable = this.sections.find(({ type }) => type === SHT.symtab);
    for (const section of this.sections) {
      if (section.type !== SHT.rela || section.link !== this.symbolTable?.index) continue;
      this.relocationTables.set(section.info, [...(this.relocationTables.get(section.info) ?? []), section]);
    }
  }

  get arch(): Processor {
    const { machine } = this.fileHeader;
    const arch = (Object.keys(PROCESSORS) as Processor[]).find((name) => PROCESSORS[name].machine === machine);
    return arch ?? this.fail(`ELF machine ${machine} is not supported: compile for x86-64, AArch64 or RISC-V 64`);
  }

  section(name: string): ElfSection | undefined {
    return this.sections.find((section) => section.name === name);
  }

  /** The entries of `.symtab` by index, the null symbol included. */
  get symbols(): ElfSymbol[] {
    this.cachedSymbols ??= this.symbolTable ? this.readSymbols(this.symbolTable) : [];
    return this.cachedSymbols;
  }

  /** The entries of `.dynsym`, which stripping leaves. */
  readDynamicSymbols(): ElfSymbol[] {
    const table = this.sections.find(({ type }) => type === SHT.dynsym);
    return table ? this.readSymbols(table) : [];
  }

  addressOf({ section, value }: ElfSymbol): number {
    return this.fileHeader.type === ET.rel ? value + (this.sections[section]?.addr ?? 0) : value;
  }

  /** The static relocations that apply to `target`. */
  *relocations(target: ElfSection): Generator<ElfRelocation> {
    for (const table of this.relocationTables.get(target.index) ?? []) yield* this.readRelocations(table, this.symbols);
  }

  *readRelocations(table: ElfSection, symbols: ElfSymbol[]): Generator<ElfRelocation> {
    for (const cursor = this.open(this.whole(table), table.name); !cursor.done; ) {
      const offset = cursor.u64();
      const type = cursor.u32();
      const symbol = symbols[cursor.u32()] ?? cursor.fail('a relocation names a symbol that does not exist');
      yield { offset, type, symbol, addend: cursor.i64() };
    }
  }

  /** A section's bytes, inflated, and with its relocations applied. */
  contents(
    section: ElfSection,
    inflate?: Inflate,
    addressOf = (symbol: ElfSymbol): number => this.addressOf(symbol),
  ): Uint8Array {
    const { name, flags } = section;
    const plain = flags & SHF.compressed ? inflate?.(name, this.whole(section)) : this.whole(section);
    if (!plain) this.fail(`${name} is compressed: run objcopy --decompress-debug-sections on the file`);
    // A linked file may keep its relocations, but they are already applied.
    if (this.fileHeader.type !== ET.rel) return plain;
    const bytes = new Uint8Array(plain);
    const formulas = FORMULAS[this.arch];
    for (const { offset, type, symbol, addend } of this.relocations(section)) {
      const formula = formulas[type];
      if (!formula) this.fail(`${name} at ${hex(offset)}: relocation type ${type} is not supported`);
      if (offset + formula.size > bytes.length) this.fail(`${name} at ${hex(offset)}: a relocation is out of range`);
      formula.apply(bytes, offset, addressOf(symbol) + addend);
    }
    return bytes;
  }

  /** The `.debug_*` sections by name, ready to read. In a relocatable file, addresses count from their section's. */
  debugSections(inflate?: Inflate, except: string[] = []): Map<string, Uint8Array> {
    const sections = this.sections.filter(({ name }) => name.startsWith('.debug_') && !except.includes(name));
    return new Map(sections.map((section) => [section.name, this.contents(section, inflate)]));
  }

  protected whole(section: ElfSection): Uint8Array {
    const { name, size, data } = section;
    if (hasData(section) && data.length !== size)
      this.fail(`ELF section ${name} is cut short: it claims ${size} bytes`);
    return data;
  }

  private readSymbols(table: ElfSection): ElfSymbol[] {
    const names = this.sections[table.link];
    if (names?.type !== SHT.strtab) this.fail(`ELF section ${table.name} has no string table`);
    const cursor = this.open(this.whole(table), table.name);
    const large = this.sections.find(({ type, link }) => type === SHT.symtabIndices && link === table.index);
    const sectionOf = (index: number, short: number): number => {
      if (short === SHN.xindex && large) return this.open(large.data, large.name, 4 * index).u32();
      return short < SHN.loreserve ? short : short - RESERVED_END;
    };
    return Array.from({ length: Math.ceil(table.size / SYMBOL.size) }, (_, index) => {
      const { nameOffset, info, section: short, value, size } = SYMBOL.read(cursor);
      const section = sectionOf(index, short);
      const name = this.open(names.data, names.name, nameOffset).cString();
      return { index, name, type: info & STT_MASK, global: info > STT_MASK, section, value, size };
    });
  }

  private open(bytes: Uint8Array, label: string, start: number = 0): Cursor {
    return new Cursor(bytes, label, start, bytes.length, this.input);
  }

  private fail(message: string): never {
    throw new InputError(message, this.input);
  }
}

function hasData({ type }: SectionHeader): boolean {
  return type !== SHT.nobits && type !== SHT.null;
}
