import { Dwarf } from '../dwarf/dwarf.js';
import { STT } from './constants.js';
import { ElfReader, type Inflate } from './reader.js';

export interface NativeSymbol {
  name: string;
  address: number;
  size: number;
}

/** An ELF file as a description of code. A damaged section costs only those who read it. */
export class NativeImage extends ElfReader {
  constructor(
    bytes: Uint8Array,
    readonly inflate?: Inflate,
  ) {
    super(bytes, 'module');
  }

  readDwarf(): Dwarf {
    return new Dwarf(this.debugSections(this.inflate), 'artifact');
  }

  /** The symbols that cover code. */
  get functions(): NativeSymbol[] {
    const functions = this.symbols.filter(({ type, size }) => type === STT.func && size > 0);
    return functions.map((symbol) => ({ name: symbol.name, address: this.addressOf(symbol), size: symbol.size }));
  }
}
