import { type LineTable, ROW } from '../../read/dwarf/lines.js';
import type { CodeOffset } from '../../read/offsets.js';
import { lowerBound } from '../../read/search.js';
import { append, intersect, pairsOf, type Ranges } from '../shared/ranges.js';
import { offsetOfLine, type Region, type Scope, type ScopeTree } from './scopes.js';

/** A unit's line table, and whether a row's file is a translation's own. */
export interface Rows {
  table: LineTable;
  isIn(row: number, scope: Scope): boolean;
}

/** What one scope is doing at each address. */
export interface Progress {
  /** Its code, with the instruction that is running; within an inlined callee, that is the call. */
  pieces: [from: number, to: number, offset: CodeOffset][];
  /** Before its variables are stored in the frame. */
  entering: Ranges;
  /** After paths with different locals have met. */
  leaving: Ranges;
}

/** Follows one stretch of native code through the C compiler's line table to Wasm offsets. */
export class Positions {
  readonly offsets: [native: number, wasm: CodeOffset | null][] = [];
  readonly progress = new Map<Scope, Progress>();
  /** Where the frame is being taken down. */
  readonly epilogues: Ranges = [];
  /** For each byte, the innermost of `regions`. */
  private readonly owners?: Uint32Array;
  private readonly regions: Region[];
  private hasEntered = false;

  constructor(
    private readonly rows: Rows,
    private readonly tree: Pick<ScopeTree, 'scopes' | 'regions'>,
    private readonly part: Ranges,
  ) {
    const [from, to] = part;
    const [root] = tree.scopes;
    this.regions = [{ scope: root, ranges: part }, ...tree.regions];
    for (const scope of tree.scopes) this.progress.set(scope, { pieces: [], entering: [], leaving: [] });
    const { addresses, count } = rows.table;
    const firstAt = (address: number): number => lowerBound(addresses, address, 0, count);
    const edges = [from, to, ...addresses.subarray(firstAt(from), firstAt(to))];
    if (tree.regions.length > 0) this.owners = new Uint32Array(to - from);
    tree.regions.forEach(({ ranges }, index) => {
      for (const [start, end] of pairsOf(intersect(ranges, part))) {
        this.owners?.fill(index + 1, start - from, end - from);
        edges.push(start, end);
      }
    });
    const sorted = Float64Array.from(edges).sort();
    for (let i = 1; i < sorted.length; i++) if (sorted[i] > sorted[i - 1]) this.place(sorted[i - 1], sorted[i]);
  }

  private offsetIn(scope: Scope, row: number): CodeOffset | undefined {
    return row >= 0 && this.rows.isIn(row, scope)
      ? offsetOfLine(scope.translation, this.rows.table.lines[row])
      : undefined;
  }

  /** The code in `[from, to)` has one region and, apart from rows that cover nothing, one row. */
  private place(from: number, to: number): void {
    const { table } = this.rows;
    const { scope, line } = this.regions[this.owners?.[from - this.part[0]] ?? 0];
    const last = table.rowAt(from);
    let statement: CodeOffset | undefined;
    for (let row = lowerBound(table.addresses, from, 0, table.count); row <= last; row++) {
      if (table.flags[row] & ROW.epilogueBegin) append(this.epilogues, from + 1, to);
      if (table.flags[row] & ROW.statement) statement = this.addStatement(from, row, scope) ?? statement;
    }
    const origin = line === undefined ? this.offsetIn(scope, last) : offsetOfLine(scope.translation, line);
    // GCC's variable locations follow its statement rows, while its other rows tell where an instruction came from.
    // A load or a store keeps its origin, because it may trap.
    const offset = line === undefined ? (statement ?? origin) : origin;
    this.add(from, offset ?? null);
    for (
      let at: Scope['call'] = offset === undefined ? undefined : { caller: scope, offset };
      at;
      at = at.caller.call
    ) {
      this.progress.get(at.caller)?.pieces.push([from, to, at.offset]);
    }
    this.noteDoubts(scope, origin, [from, to]);
  }

  /** Gives the row's offset, if it is in `current`. */
  private addStatement(address: number, row: number, current: Scope): CodeOffset | undefined {
    const own = this.offsetIn(current, row);
    const offset =
      own ?? this.tree.scopes.map((scope) => this.offsetIn(scope, row)).find((found) => found !== undefined);
    if (offset !== undefined) this.add(address, offset);
    return own;
  }

  private add(address: number, offset: CodeOffset | null): void {
    if (this.offsets.at(-1)?.[1] !== offset) this.offsets.push([address - this.part[0], offset]);
  }

  private noteDoubts(scope: Scope, origin: CodeOffset | undefined, [from, to]: Ranges): void {
    const { body, sharesExit } = scope.translation;
    const { entering, leaving } = this.progress.get(scope) as Progress;
    this.hasEntered ||= origin !== undefined && origin !== body.start;
    if (origin === body.start || !this.hasEntered) append(entering, from, to);
    if (origin === body.end - 1 && sharesExit) append(leaving, from, to);
  }
}
