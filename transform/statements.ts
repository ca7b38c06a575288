import { integers } from '../src/read/column.js';
import { DW_AT } from '../src/read/dwarf/constants.js';
import { type LineTable, ROW } from '../src/read/dwarf/lines.js';
import { unlessDamaged } from '../src/read/errors.js';
import { type CodeOffset, END } from '../src/read/offsets.js';
import { floorIndex } from '../src/read/search.js';
import type { SourceFiles } from './entries/files.js';
import type { SourceFunction } from './source/function.js';
import type { Structure } from './source/structure.js';

export const NO_ROW = -1;

/** Finds one activation's rows, and the instruction at which each of its statements starts in the native code. */
export class Statements {
  readonly table: LineTable;
  readonly structure: Structure;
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
    private readonly source: SourceFunction,
    readonly files: SourceFiles,
  ) {
    this.structure = source.structure;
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

  /**
   * LLVM gives a function with no prologue no row of its own. If a loop comes first, a breakpoint on its line would go
   * to the function's entry alone. The declaration's line then takes the entry's place.
   */
  lineBeforeOpeningLoop(): number | undefined {
    const { structure, table, openingRow } = this;
    const head = this.rowAt(structure.skip(structure.firstInstruction));
    if (!structure.passedLoop || !this.hasLine(head) || table.lines[head] !== table.lines[openingRow]) return undefined;
    const { subprogram, unit } = this.source.description ?? {};
    return unlessDamaged(() => {
      const declaration = subprogram?.holderOf(DW_AT.decl_file);
      const isSameFile = declaration?.unit === unit && declaration?.number(DW_AT.decl_file) === table.files[head];
      return isSameFile ? subprogram?.holderOf(DW_AT.decl_line)?.number(DW_AT.decl_line) : undefined;
    });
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

  /**
   * If the code of an instruction may be passed over, or entered, on the way to the next statement: the row of the
   * instruction that it leads to. A `block` on that row's own line is sure to run with it, and so is anything
   * in the midst of one statement.
   */
  rowAfterStructure(offset: CodeOffset): number | undefined {
    const { structure, table } = this;
    if (!structure.isAt(offset)) return undefined;
    const own = this.rowAt(offset);
    const next = this.rowAt(structure.skip(offset));
    const statement = this.statementOf[own - this.first];
    if (statement === this.statementOf[next - this.first] && this.firstMapped[statement] < offset) return undefined;
    const isSameLine = table.lines[own] === table.lines[next] && table.files[own] === table.files[next];
    return isSameLine && !structure.passedLoop && !structure.passedEnd ? undefined : next;
  }

  /** Whether a row is part of a statement that has no code so far. */
  lacksCode(row: number): boolean {
    return row !== NO_ROW && this.firstMapped[this.statementOf[row - this.first]] === END;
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
      if (this.statementOf[i] !== i) continue;
      if (this.firstMapped[i] !== END) count.kept++;
      else if (this.doesWork(i)) count.lost++;
    }
    return count;
  }

  private doesWork(statement: number): boolean {
    const row = this.rowAt(this.structure.skip(this.table.addresses[this.first + statement]));
    return row === NO_ROW || this.statementOf[row - this.first] === statement;
  }
}
