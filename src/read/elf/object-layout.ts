import { floorIndex } from '../search.js';
import { SHF } from './constants.js';
import type { ElfReader, ElfSection, ElfSymbol } from './reader.js';

/** Well above 0 and 1, which stand for discarded code. */
const FIRST_CODE = 0x1000;
/** One section's end must not be the next one's start. */
const GAP = 16;
const DATA_SPACING = 2n ** 44n;

/** What an address stands for: an offset in a section of code, or from a symbol. */
export type Target = { section: ElfSection; offset: number } | { symbol: ElfSymbol; offset: number };

export const isCode = ({ flags, size }: ElfSection): boolean => (flags & SHF.execinstr) !== 0 && size > 0;

/** Made-up addresses for the code and data of a relocatable file, and the way back from them. */
export class ObjectLayout {
  readonly code: ElfSection[];
  /** The symbols that were given addresses of their own. */
  readonly data: ElfSymbol[] = [];
  private readonly starts: number[] = [];
  private readonly startsByIndex = new Map<number, number>();

  constructor(elf: ElfReader) {
    this.code = elf.sections.filter(isCode);
    let next = FIRST_CODE;
    for (const { index, size } of this.code) {
      this.starts.push(next);
      this.startsByIndex.set(index, next);
      next += size + GAP;
    }
  }

  /** A symbol outside the code counts from its section, as the offsets in debug sections do. */
  addressOf({ section, value }: Pick<ElfSymbol, 'section' | 'value'>): number {
    return (this.startsByIndex.get(section) ?? 0) + value;
  }

  /** An address so far from any other that an offset cannot hide which symbol it counts from. */
  reserve(symbol: ElfSymbol): bigint {
    if (!this.data.includes(symbol)) this.data.push(symbol);
    return BigInt(this.data.indexOf(symbol) + 1) * DATA_SPACING;
  }

  targetOf(address: bigint): Target {
    const position = Math.min(
      Number((BigInt.asIntN(64, address) + DATA_SPACING / 2n) / DATA_SPACING),
      this.data.length,
    );
    if (position <= 0) return this.codeAt(Number(BigInt.asIntN(64, address)));
    return { symbol: this.data[position - 1], offset: Number(address - BigInt(position) * DATA_SPACING) };
  }

  codeAt(address: number): { section: ElfSection; offset: number } {
    const position = Math.max(0, floorIndex(this.starts, address));
    return { section: this.code[position], offset: address - this.starts[position] };
  }
}
