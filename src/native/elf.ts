import elfy from 'elfy';
import type { Architecture } from '../map/types.js';
import { Cursor } from '../read/cursor.js';
import { ELF_ARCHITECTURES, ELF_SIZE, isElf } from '../read/elf.js';
import { InputError } from '../read/errors.js';

export interface ElfSection extends elfy.Section {
  index: number;
}

export interface ElfSymbol {
  index: number;
  name: string;
  /** One of `STT`. */
  type: number;
  global: boolean;
  /** The index of the section that defines it; 0 when it is undefined. */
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

export { ELF_SIZE, isElf, STT } from '../read/elf.js';

const OSABI_OFFSET = 7;
const MACHINE_OFFSET = 18;

export function artifactError(message: string): InputError {
  return new InputError(message, 'artifact');
}

export function artifactCursor(bytes: Uint8Array, label: string, pos: number = 0): Cursor {
  return new Cursor(bytes, label, pos, bytes.length, 'artifact');
}

function parse(bytes: Uint8Array): elfy.File {
  if (!isElf(bytes)) throw artifactError('not an ELF file');
  let file: elfy.File;
  try {
    file = elfy.parse(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length));
  } catch {
    throw artifactError('the ELF header or section table is missing, damaged or cut short');
  }
  if (file.class !== '64' || file.endian !== 'lsb') throw artifactError('only 64-bit little-endian ELF is supported');
  if (file.shentsize !== ELF_SIZE.sectionHeader) throw artifactError('the ELF section headers have the wrong size');
  return file;
}

function checked(section: elfy.Section, index: number): ElfSection {
  if (section.type === 'nobits' || section.type === 'null') return { ...section, index, data: new Uint8Array() };
  const { name, size, data } = section;
  if (data.length !== size) throw artifactError(`ELF section ${name} is cut short: it claims ${size} bytes`);
  // A plain view, because `slice` of a Buffer does not copy.
  return { ...section, index, data: new Uint8Array(data.buffer, data.byteOffset, size) };
}

/** A view of a native ELF64 file. */
export class ElfFile {
  /** `flags` is `e_flags`. */
  readonly header: Omit<elfy.File, 'body'>;
  readonly sections: ElfSection[];
  readonly segments: elfy.Segment[];
  readonly osAbi: number;
  /** Absent in a stripped file. */
  readonly symbolTable?: ElfSection;
  private cachedSymbols?: ElfSymbol[];

  constructor(readonly bytes: Uint8Array) {
    const { body, ...header } = parse(bytes);
    this.header = header;
    this.sections = body.sections.map(checked);
    this.segments = body.programs;
    this.osAbi = bytes[OSABI_OFFSET];
    this.symbolTable = this.sections.find(({ type }) => type === 'symtab');
  }

  get arch(): Architecture {
    const machine = artifactCursor(this.bytes, 'ELF header', MACHINE_OFFSET).u16();
    const arch = ELF_ARCHITECTURES[machine];
    if (!arch) throw artifactError(`ELF machine ${machine} is not supported: compile for x86-64, AArch64 or RISC-V 64`);
    return arch;
  }

  section(name: string): ElfSection | undefined {
    return this.sections.find((section) => section.name === name);
  }

  /** The entries of `.symtab` by index, the null symbol included. */
  get symbols(): ElfSymbol[] {
    this.cachedSymbols ??= this.symbolTable ? this.readSymbols(this.symbolTable) : [];
    return this.cachedSymbols;
  }

  /** The static relocations that apply to `target`. */
  *relocations(target: ElfSection): Generator<ElfRelocation> {
    for (const { type, info, link, name, data } of this.sections) {
      if (type !== 'rela' || info !== target.index || link !== this.symbolTable?.index) continue;
      const cursor = artifactCursor(data, name);
      while (!cursor.done) {
        const offset = cursor.u64();
        const type = cursor.u32();
        const symbol = this.symbols[cursor.u32()] ?? cursor.fail('a relocation names a symbol that does not exist');
        yield { offset, type, symbol, addend: cursor.i64() };
      }
    }
  }

  private readSymbols(table: ElfSection): ElfSymbol[] {
    const names = this.sections[table.link];
    if (names?.type !== 'strtab') throw artifactError(`ELF section ${table.name} has no string table`);
    const cursor = artifactCursor(table.data, table.name);
    return Array.from({ length: Math.ceil(table.size / ELF_SIZE.symbol) }, (_, index) => {
      const name = artifactCursor(names.data, names.name, cursor.u32()).cString();
      const info = cursor.u16() & 0xff;
      const section = cursor.u16();
      return {
        index,
        name,
        type: info & 0xf,
        global: info >> 4 !== 0,
        section,
        value: cursor.u64(),
        size: cursor.u64(),
      };
    });
  }
}
