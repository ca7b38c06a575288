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

/** Some code, and for a location list, the expression that holds there. */
interface Span {
  from: number;
  to: number;
  expression?: string;
}

/** No function lies this high: a range that ends here stands for the rest of the address space. */
const UNBOUNDED = 2 ** 63;

/** Sorts spans and joins those that touch and say the same. */
function merged(spans: Span[]): Span[] {
  const result: Span[] = [];
  for (const span of spans.toSorted((a, b) => a.from - b.from)) {
    const last = result.at(-1);
    if (last && span.from <= last.to && span.expression === last.expression) last.to = Math.max(last.to, span.to);
    else result.push({ ...span });
  }
  return result;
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

  /** In a stable dump, a location that holds outside every function is listed once, as the default. */
  spans(spans: Span[]): (DumpRange & Pick<Span, 'expression'>)[] {
    const shown = spans.filter(({ to }) => to < Infinity);
    const defaults = new Set(spans.filter(({ to }) => to === Infinity).map(({ expression }) => expression));
    const cut = (span: Span): Span[] => {
      const pieces = this.pieces(span);
      const isOutside = pieces.length === 0 || span.from === 0 || span.to >= UNBOUNDED;
      if (!isOutside || span.expression === undefined || this.symbols.length === 0)
        return pieces.length > 0 ? pieces : [span];
      defaults.add(span.expression);
      return pieces;
    };
    const listed = this.stable ? this.order(merged(shown).flatMap(cut), ({ from }) => from) : shown;
    return [
      ...listed.map(({ from, to, ...rest }) => ({ ...this.range(from, to), ...rest })),
      ...[...defaults].map((expression) => ({ from: 'default', to: 'default', expression })),
    ];
  }

  /** Cuts a span at the edges of functions, and leaves out what lies between them. */
  private pieces(span: Span): Span[] {
    const { from, to } = span;
    const pieces: Span[] = [];
    for (let position = Math.max(0, floorIndex(this.starts, from)); this.starts[position] < to; position++) {
      const { address, size } = this.symbols[position];
      if (address + size > from)
        pieces.push({ ...span, from: Math.max(from, address), to: Math.min(to, address + size) });
    }
    return pieces;
  }

  private positionOf(address: number): number {
    const position = floorIndex(this.starts, address);
    return position >= 0 && address < this.starts[position] + this.symbols[position].size ? position : -1;
  }
}
