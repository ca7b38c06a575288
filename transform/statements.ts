import { integers } from '../src/read/column.js';
import { type LineTable, ROW } from '../src/read/dwarf/lines.js';
import { type CodeOffset, END } from '../src/read/offsets.js';
import { floorIndex } from '../src/read/search.js';
import type { SourceFiles } from './entries/files.js';
import type { SourceFunction } from './source/function.js';

export const NO_ROW = -1;

/** Finds one activation's rows, and the instruction at which each of its statements starts in the native code. */
export class Statements {
  readonly table: LineTable;
  /** By row, less the first: the `is_stmt` row that it continues. */
  private readonly statementOf: Int32Array;
  /** Likewise, for an `is_stmt` row: the lowest of its statement's offsets that has native code. */
  private readonly firstMapped: Int32Array;
  private readonly first: number;
  private readonly end: number;
  private recent: number;
  /** Where the row after the one last found starts. */
  until: CodeOffset = 0;

  constructor(
    source: SourceFunction,
    readonly files: SourceFiles,
  ) {
    this.table = source.lines as LineTable;
    this.recent = this.first = source.firstRow;
    this.end = source.endRow;
    const count = this.end - this.first;
    this.statementOf = integers(count);
    this.firstMapped = integers(count).fill(END);
    const { flags, lines, files: fileColumn } = this.table;
    for (let row = this.first, statement = NO_ROW; row < this.end; row++) {
      if (flags[row] & ROW.statement && lines[row] > 0) statement = row;
      const continues = statement >= 0 && lines[row] === lines[statement] && fileColumn[row] === fileColumn[statement];
      this.statementOf[row - this.first] = continues ? statement - this.first : NO_ROW;
    }
  }

  /** The first row that has a line: where the function opens. */
  get openingRow(): number {
    for (let row = this.first; row < this.end; row++) if (this.hasLine(row)) return row;
    return NO_ROW;
  }

  hasLine(row: number): boolean {
    return row !== NO_ROW && this.table.lines[row] > 0 && (this.table.flags[row] & ROW.endSequence) === 0;
  }

  /** Also sets `until`. */
  rowAt(offset: CodeOffset): number {
    const { addresses, flags } = this.table;
    let row = this.recent;
    // Code mostly runs on in order, so try this row and the next before searching.
    if (row + 1 < this.end && addresses[row + 1] <= offset) row++;
    if (addresses[row] > offset || (row + 1 < this.end && addresses[row + 1] <= offset)) {
      row = floorIndex(addresses, offset, this.first, this.end);
    }
    this.until = row + 1 < this.end ? addresses[row + 1] : END;
    if (row < this.first) return NO_ROW;
    this.recent = row;
    return flags[row] & ROW.endSequence ? NO_ROW : row;
  }

  noteMapped(row: number, offset: CodeOffset): void {
    const statement = this.statementOf[row - this.first];
    if (statement !== NO_ROW && offset < this.firstMapped[statement]) this.firstMapped[statement] = offset;
  }

  startsAt(row: number, offset: CodeOffset): boolean {
    const statement = this.statementOf[row - this.first];
    return statement !== NO_ROW && this.firstMapped[statement] === offset;
  }

  count(): { kept: number; lost: number } {
    const count = { kept: 0, lost: 0 };
    for (let i = 0; i < this.statementOf.length; i++) {
      if (this.statementOf[i] === i) this.firstMapped[i] === END ? count.lost++ : count.kept++;
    }
    return count;
  }
}
