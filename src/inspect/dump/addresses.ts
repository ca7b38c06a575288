import { hex } from '../../read/errors.js';
import { floorIndex } from '../../read/search.js';
import type { DumpRange, DumpSymbol } from './types.js';

/** A Wasm body or a native function. */
export interface CodeSymbol {
  name: string;
  index?: number;
  address: number;
  size: number;
}

/** Spells code addresses. Stable ones count from their function, so that moving code changes no text. */
export class Addresses {
  /** By address. */
  private readonly symbols: CodeSymbol[];
  private readonly starts: number[];
  /** The symbols' names, made unique. */
  private readonly labels: string[];

  constructor(
    symbols: CodeSymbol[],
    readonly stable: boolean,
  ) {
    const seen = new Map<string, number>();
    this.symbols = symbols.toSorted((a, b) => a.address - b.address);
    this.starts = this.symbols.map(({ address }) => address);
    this.labels = this.symbols.map(({ name }) => {
      const copy = (seen.get(name) ?? 0) + 1;
      seen.set(name, copy);
      return copy === 1 ? name : `${name}#${copy}`;
    });
  }

  /** An end lies one past its code, and so belongs to the function before it. */
  text(address: number, isEnd: boolean = false): string {
    const position = this.stable ? this.positionOf(isEnd ? address - 1 : address) : -1;
    return position < 0 ? hex(address) : `${this.labels[position]}+${hex(address - this.starts[position])}`;
  }

  range(from: number, to: number): DumpRange {
    return { from: this.text(from), to: this.text(to, true) };
  }

  /** A stable dump goes by function name, so that the order in which a compiler lays out functions changes no text. */
  order<T>(items: T[], addressOf: (item: T) => number): T[] {
    if (!this.stable) return items;
    const keyed = items.map((item) => ({ item, key: this.labels[this.positionOf(addressOf(item))] ?? '' }));
    return keyed.sort((a, b) => (a.key < b.key ? -1 : Number(a.key > b.key))).map(({ item }) => item);
  }

  describe(wanted: (symbol: CodeSymbol) => boolean): DumpSymbol[] {
    const positions = [...this.symbols.keys()].filter((position) => wanted(this.symbols[position]));
    return this.order(positions, (position) => this.starts[position]).map((position) => {
      const { name, index, address, size } = this.symbols[position];
      if (this.stable) return { name: this.labels[position], size };
      return { name, ...(index === undefined ? {} : { index }), address: hex(address), size };
    });
  }

  /** Cuts a range at the edges of functions, and leaves out the padding between them. */
  pieces(from: number, to: number): [from: number, to: number][] {
    const pieces: [number, number][] = [];
    for (let position = Math.max(0, floorIndex(this.starts, from)); this.starts[position] < to; position++) {
      const { address, size } = this.symbols[position];
      if (address + size > from) pieces.push([Math.max(from, address), Math.min(to, address + size)]);
    }
    return pieces.length > 0 ? pieces : [[from, to]];
  }

  private positionOf(address: number): number {
    const position = floorIndex(this.starts, address);
    return position >= 0 && address < this.starts[position] + this.symbols[position].size ? position : -1;
  }
}
