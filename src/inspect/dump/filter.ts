import type { Entry } from '../../read/dwarf/entry.js';
import type { Unit } from '../../read/dwarf/unit.js';
import { covers, linkageName, overlaps, qualifiedName, quietly } from '../entries.js';
import type { CodeSymbol } from './addresses.js';

/** An entry is shown whole, or only as the place of others. */
export type Shown = 'whole' | 'outline';

function hasName(entry: Entry, wanted: string): boolean {
  const { name } = entry;
  if (name === wanted || linkageName(entry) === wanted) return true;
  return name !== undefined && wanted.endsWith(`::${name}`) && `::${qualifiedName(entry)}`.endsWith(`::${wanted}`);
}

/** Which parts of a file the `name` and `address` options leave. Given both, a part has to meet both. */
export class Filter {
  private readonly selections = new Map<Unit, Map<number, Shown>>();
  /** The code of everything that has the name, as flat `[from, to)` pairs. */
  private readonly namedCode: number[] = [];

  constructor(
    units: Unit[],
    symbols: CodeSymbol[],
    private readonly name?: string,
    private readonly address?: number,
  ) {
    if (name === undefined && address === undefined) return;
    for (const unit of units) this.selections.set(unit, quietly(() => this.select(unit)) ?? new Map());
    for (const { address, size } of symbols.filter((symbol) => symbol.name === name)) {
      this.namedCode.push(address, address + size);
    }
  }

  /** By entry index, in order; absent where nothing is filtered. */
  entries(unit: Unit): Map<number, Shown> | undefined {
    return this.selections.get(unit);
  }

  keepsCode(from: number, to: number): boolean {
    if (this.address !== undefined && !covers([from, to], this.address)) return false;
    return this.name === undefined || overlaps(this.namedCode, from, to);
  }

  /** For what has a name at most, and no code. */
  keepsName(name: string | undefined): boolean {
    return this.address === undefined && (this.name === undefined || this.name === name);
  }

  private select(unit: Unit): Map<number, Shown> {
    const { count, parents } = unit.entries;
    const named = this.name === undefined ? undefined : this.markNamed(unit, this.name);
    const placed = this.address === undefined ? undefined : markPlaced(unit, this.address);
    const shown = new Map<number, Shown>();
    const outline = (index: number): void => {
      if (index < 0 || shown.has(index)) return;
      outline(parents[index]);
      shown.set(index, 'outline');
    };
    for (let index = 0; index < count; index++) {
      if (named?.[index] === 0 || placed?.[index] === 0) continue;
      outline(parents[index]);
      shown.set(index, 'whole');
    }
    return shown;
  }

  /** The entries that have the name, and all that they hold. */
  private markNamed(unit: Unit, name: string): Uint8Array {
    const { count, ends } = unit.entries;
    const marks = new Uint8Array(count);
    for (let index = 0; index < count; index++) {
      const entry = unit.entry(index);
      if (marks[index] || !quietly(() => hasName(entry, name))) continue;
      marks.fill(1, index, ends[index]);
      for (const bound of quietly(() => entry.ranges()) ?? []) this.namedCode.push(bound);
    }
    return marks;
  }
}

/** The scopes that hold an address, and their children that are not scopes. */
function markPlaced(unit: Unit, address: number): Uint8Array {
  const { count, parents, ends } = unit.entries;
  const marks = new Uint8Array(count);
  for (let index = 1; index < count; index++) {
    const entry = unit.entry(index);
    const ranges = quietly(() => entry.ranges()) ?? [];
    if (covers(ranges, address)) marks[index] = 1;
    else if (ranges.length > 0) index = ends[index] - 1;
    else if (ends[index] === index + 1) marks[index] = marks[parents[index]];
  }
  return marks;
}
