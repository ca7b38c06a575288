import { NO_INSTRUCTION } from '../src/map/packed.js';
import { type LineTable, ROW } from '../src/read/dwarf/lines.js';
import type { CodeOffset, NativeOffset } from '../src/read/offsets.js';
import { floorIndex, lowerBound } from '../src/read/search.js';
import { LINE_FLAG } from '../writer/lines.js';
import type { SourceFiles } from './entries/files.js';
import type { UnitWriter } from './entries/unit-writer.js';
import type { Frame } from './frame.js';
import type { Activation, Layout } from './machine/layout.js';
import type { SourceFunction } from './source/function.js';

const NO_ROW = -1;
const UNMAPPED = 2 ** 31 - 1;

/** Finds one activation's rows, and the instruction at which each of its statements starts in the native code. */
class Statements {
  readonly table: LineTable;
  /** By row, less the first: the `is_stmt` row that it continues. */
  private readonly statementOf: Int32Array;
  /** Likewise, for an `is_stmt` row: the lowest of its statement's offsets that has native code. */
  private readonly firstMapped: Int32Array;
  private readonly first: number;
  private readonly end: number;
  private recent: number;

  constructor(
    source: SourceFunction,
    readonly files: SourceFiles,
  ) {
    this.table = source.lines as LineTable;
    this.recent = this.first = source.firstRow;
    this.end = source.endRow;
    const count = this.end - this.first;
    const columns = new Int32Array(2 * count);
    this.statementOf = columns.subarray(0, count);
    this.firstMapped = columns.subarray(count).fill(UNMAPPED);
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

  rowAt(offset: CodeOffset): number {
    const { addresses, flags } = this.table;
    let row = this.recent;
    // Code mostly runs on in order, so try this row and the next before searching.
    if (row + 1 < this.end && addresses[row + 1] <= offset) row++;
    if (addresses[row] > offset || (row + 1 < this.end && addresses[row + 1] <= offset)) {
      row = floorIndex(addresses, offset, this.first, this.end);
      if (row < this.first) return NO_ROW;
    }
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
      if (this.statementOf[i] === i) count[this.firstMapped[i] === UNMAPPED ? 'lost' : 'kept']++;
    }
    return count;
  }
}

/** Writes one instance's line sequences, by walking its native code in order and looking each piece up. */
export class InstanceLines {
  private readonly layout: Layout;
  private readonly statements = new Map<Activation, Statements>();
  private readonly outermost: Statements | undefined;
  private readonly rows: Int32Array;
  private sequenceStart = 0;

  /** `frames` starts with the outermost. */
  constructor(
    private readonly frames: Frame[],
    private readonly unit: UnitWriter,
  ) {
    this.layout = frames[0].values.layout;
    for (const { activation, source } of frames) {
      if (!source.lines || source.firstRow === source.endRow) continue;
      this.statements.set(activation, new Statements(source, unit.view(source.lines.header.unit).files));
    }
    this.outermost = this.statements.get(this.layout.outermost);
    const { wasm } = this.layout;
    this.rows = new Int32Array(wasm.length);
    for (let piece = 0; piece < wasm.length; piece++) {
      const statements = this.statementsOf(piece);
      const row = statements && wasm[piece] !== NO_INSTRUCTION ? statements.rowAt(wasm[piece]) : NO_ROW;
      if (row !== NO_ROW) statements?.noteMapped(row, wasm[piece]);
      this.rows[piece] = row;
    }
  }

  write(): void {
    // With no sequence at all, debuggers step over the function, as they should.
    if (this.statements.size === 0) return;
    this.count();
    const { starts, ends, wasm, instance } = this.layout;
    const { lines } = this.unit;
    const prologueEnd = this.findPrologueEnd();
    let lastRow: number | undefined;
    let lastStatements: Statements | undefined;
    let lastOffset = NO_INSTRUCTION;
    for (let piece = 0; piece < wasm.length; piece++) {
      const start = starts[piece];
      if (piece === 0 || start !== ends[piece - 1]) {
        if (piece > 0) lines.endSequence(ends[piece - 1] - this.sequenceStart);
        lines.beginSequence(instance.base + start);
        this.sequenceStart = start;
        lastRow = undefined;
      }
      const offset = wasm[piece];
      let statements = this.statementsOf(piece);
      let row = this.rows[piece];
      // An instruction whose code is only interrupted by unowned bytes does not start its statement again.
      const isRepeat = offset === lastOffset && statements === lastStatements;
      let flags = row !== NO_ROW && !isRepeat && statements?.startsAt(row, offset) ? LINE_FLAG.statement : 0;
      if (start === instance.entry) {
        // GDB steps into a function only if its first byte has a line.
        if (!statements?.hasLine(row)) [statements, row] = [this.outermost, this.outermost?.openingRow ?? NO_ROW];
        flags = LINE_FLAG.statement;
      }
      if (start === prologueEnd) flags = LINE_FLAG.statement | LINE_FLAG.prologueEnd;
      if (flags || row !== lastRow || statements !== lastStatements) this.row(start, statements, row, flags);
      if (start < prologueEnd && prologueEnd < ends[piece]) {
        this.row(prologueEnd, statements, row, LINE_FLAG.statement | LINE_FLAG.prologueEnd);
      }
      lastRow = row;
      lastStatements = statements;
      if (offset !== NO_INSTRUCTION) lastOffset = offset;
    }
    lines.endSequence(ends[wasm.length - 1] - this.sequenceStart);
  }

  private statementsOf(piece: number): Statements | undefined {
    const { owners } = this.layout;
    return owners ? this.statements.get(owners[piece]) : this.outermost;
  }

  private row(at: NativeOffset, statements: Statements | undefined, row: number, flags: number): void {
    const { lines } = this.unit;
    const file = statements && row !== NO_ROW ? statements.files.indexOf(statements.table.files[row]) : 0;
    if (!statements || file === 0) {
      lines.clearPosition();
      lines.row(at - this.sequenceStart, 0, 0);
      return;
    }
    const { table } = statements;
    lines.position(file, table.columns[row], table.discriminators[row]);
    if (table.flags[row] & ROW.epilogueBegin) flags |= LINE_FLAG.epilogueBegin;
    lines.row(at - this.sequenceStart, table.lines[row], flags);
  }

  /** Where a breakpoint on the function goes: the first code after the module's prologue that has a line. */
  private findPrologueEnd(): NativeOffset {
    const { starts, outermost } = this.layout;
    const { code } = outermost;
    let offset = code.firstMapped(this.frames[0].source.prologueEnd);
    for (; offset !== undefined; offset = code.firstMapped(offset + 1)) {
      const piece = lowerBound(starts, code.nativeRanges(offset, offset + 1)[0]);
      if (this.statementsOf(piece)?.hasLine(this.rows[piece])) return this.whenArgumentsAreReadable(piece);
    }
    return -1;
  }

  /** The native prologue may still be putting arguments in place. We wait for that, but not past the current row. */
  private whenArgumentsAreReadable(piece: number): NativeOffset {
    const { starts, ends, outermost } = this.layout;
    const { values, source } = this.frames[0];
    let last = piece;
    while (this.rows[last + 1] === this.rows[piece] && starts[last + 1] === ends[last]) last++;
    const parameters = source.locals.slice(0, source.parameterCount);
    const timelines = [values.memory, ...parameters.map((type, index) => values.slot(outermost, 'local', index, type))];
    return timelines.reduce((ready, timeline) => {
      const arrivesInTime = !timeline.at(starts[piece]) && timeline.until < ends[last];
      return arrivesInTime ? Math.max(ready, timeline.until) : ready;
    }, starts[piece]);
  }

  private count(): void {
    const { ledger } = this.unit.job;
    for (const { activation, source } of this.frames) {
      const { kept, lost } = this.statements.get(activation)?.count() ?? { kept: 0, lost: 0 };
      ledger.lines.kept += kept;
      ledger.lines.lost += lost;
      if (lost > 0) ledger.lose('no-native-code', 'statements', source.name, lost);
    }
  }
}
