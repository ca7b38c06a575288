import { Cursor } from './cursor.js';
import { Dwarf } from './dwarf/dwarf.js';
import { ABSOLUTE_RELOCATIONS, ELF_ARCHITECTURES, ELF_SIZE, SHF_COMPRESSED, STT } from './elf.js';
import { InputError } from './errors.js';

interface SectionHeader {
  name: string;
  type: number;
  flags: number;
  address: number;
  offset: number;
  size: number;
  link: number;
}

export interface NativeSymbol {
  name: string;
  address: number;
  size: number;
  isFunction: boolean;
}

/** Takes a compressed section, with its header. */
export type Inflate = (name: string, data: Uint8Array) => Uint8Array;

const CLASS_64_LITTLE_ENDIAN = 0x0102;
const ET_REL = 1;
const SHT_SYMTAB = 2;

/** The little that the core needs of an ELF64 file. `src/native` reads the rest, but only under Node. */
export class NativeImage {
  readonly arch: keyof typeof ABSOLUTE_RELOCATIONS;
  readonly headers: SectionHeader[];
  readonly symbols: NativeSymbol[];
  private readonly relocatable: boolean;

  constructor(
    private readonly bytes: Uint8Array,
    private readonly inflate?: Inflate,
  ) {
    const at = (offset: number): Cursor => new Cursor(bytes, 'ELF file', offset);
    if (at(4).u16() !== CLASS_64_LITTLE_ENDIAN) throw new InputError('only 64-bit little-endian ELF is supported');
    this.relocatable = at(16).u16() === ET_REL;
    this.arch = ELF_ARCHITECTURES[at(18).u16()] ?? at(18).fail('the machine is not x86-64, AArch64 or RISC-V 64');
    const table = at(at(40).u64());
    const unnamed = Array.from({ length: at(60).u16() }, () => {
      const entry = table.limit(ELF_SIZE.sectionHeader);
      const [name, type] = [entry.u32(), entry.u32()];
      const [flags, address, offset, size] = [entry.u64(), entry.u64(), entry.u64(), entry.u64()];
      return { name, type, flags, address, offset, size, link: entry.u32() };
    });
    const names = unnamed[at(62).u16()] ?? at(62).fail('there is no table of section names');
    this.headers = unnamed.map((header) => ({ ...header, name: at(names.offset + header.name).cString() }));
    const symbolTable = this.headers.find(({ type }) => type === SHT_SYMTAB);
    this.symbols = symbolTable ? this.readSymbols(symbolTable) : [];
  }

  header(name: string): SectionHeader | undefined {
    return this.headers.find((header) => header.name === name);
  }

  readDwarf(): Dwarf {
    const names = this.headers.map(({ name }) => name).filter((name) => name.startsWith('.debug_'));
    return new Dwarf(new Map(names.map((name) => [name, this.contents(name) as Uint8Array])), 'artifact');
  }

  /** The symbols that cover code. */
  get functions(): NativeSymbol[] {
    return this.symbols.filter(({ isFunction, size }) => isFunction && size > 0);
  }

  /** A section's bytes, with its absolute relocations applied. */
  contents(name: string): Uint8Array | undefined {
    const header = this.header(name);
    if (!header) return undefined;
    let bytes = this.open(header).take(header.size);
    if (header.flags & SHF_COMPRESSED) {
      if (!this.inflate)
        throw new InputError(`${name} is compressed: run objcopy --decompress-debug-sections on the file`);
      bytes = this.inflate(name, bytes);
    }
    const relocations = this.relocatable && this.header(`.rela${name}`);
    return relocations ? this.relocate(new Uint8Array(bytes), this.open(relocations)) : bytes;
  }

  private open({ name, offset, size }: SectionHeader): Cursor {
    return new Cursor(this.bytes, `ELF section ${name}`, offset).limit(size);
  }

  private readSymbols(table: SectionHeader): NativeSymbol[] {
    const cursor = this.open(table);
    const names = this.headers[table.link] ?? cursor.fail('the symbols have no names');
    return Array.from({ length: Math.floor(table.size / ELF_SIZE.symbol) }, () => {
      const name = new Cursor(this.bytes, 'ELF symbol names', names.offset + cursor.u32()).cString();
      const isFunction = (cursor.u16() & 0xf) === STT.func;
      const section = this.headers[cursor.u16()];
      const address = cursor.u64() + (this.relocatable ? (section?.address ?? 0) : 0);
      return { name, address, size: cursor.u64(), isFunction };
    });
  }

  private relocate(bytes: Uint8Array, cursor: Cursor): Uint8Array {
    const view = new DataView(bytes.buffer);
    const { word, address } = ABSOLUTE_RELOCATIONS[this.arch];
    while (!cursor.done) {
      const [site, type, symbol] = [cursor.u64(), cursor.u32(), this.symbols[cursor.u32()]];
      const value = cursor.bigU64() + BigInt(symbol?.address ?? 0);
      if (type === word && site + 4 <= bytes.length) view.setUint32(site, Number(value & 0xffffffffn), true);
      else if (type === address && site + 8 <= bytes.length) view.setBigUint64(site, value, true);
      else cursor.fail(`a relocation of type ${type} cannot be applied`, cursor.pos - ELF_SIZE.relocation);
    }
    return bytes;
  }
}
