import { NO_INSTRUCTION } from '../src/map/packed.js';
import { ROW } from '../src/read/dwarf/lines.js';
import type { NativeOffset } from '../src/read/offsets.js';
import { floorIndex, lowerBound } from '../src/read/search.js';
import { LINE_FLAG } from '../writer/lines.js';
import type { OutputUnit } from './entries/output-unit.js';
import type { Frame } from './frame.js';
import type { Activation, CodeLayout } from './machine/code-layout.js';
import { NO_ROW, Statements } from './statements.js';

const NEW_SEQUENCE = -2;

/** Writes one instance's line sequences, by walking its native code in order and looking each piece up. */
export class InstanceLines {
  private readonly layout: CodeLayout;
  private readonly statements = new Map<Activation, Statements>();
  private readonly outermost: Statements | undefined;
  /** By stretch: its first piece, its row, and 1 for the code of a `loop`, an `end` or the like, which only leads there. */
  private readonly firsts: Int32Array;
  private readonly rows: Int32Array;
  private readonly leadsOn: Int32Array;
  private stretchCount = 0;
  private sequenceStart = 0;
  /** The last row that was written with a line. */
  private shownStatements: Statements | undefined = undefined;
  private shownRow = NO_ROW;

  /** `frames` starts with the outermost. */
  constructor(
    private readonly frames: Frame[],
    private readonly unit: OutputUnit,
  ) {
    this.layout = frames[0].values.layout;
    [this.firsts, this.rows, this.leadsOn] = unit.job.scratch.columnsFor(this.layout.wasm.length + 1);
    for (const { activation, source } of frames) {
      if (!source.lines || source.firstRow === source.endRow) continue;
      const { files } = unit.view(source.lines.header.unit);
      this.statements.set(activation, new Statements(source, files));
    }
    this.outermost = this.statements.get(this.layout.outermost);
  }

  /** Cuts the pieces into stretches that run on within one row. Only a stretch's first piece can start a statement. */
  private findStretches(): void {
    const { starts, ends, wasm, owners, instance } = this.layout;
    const isSimple = owners === undefined && instance.parts.length === 1;
    const { firsts, rows, leadsOn } = this;
    for (let piece = 0; piece < wasm.length; ) {
      const statements = wasm[piece] === NO_INSTRUCTION ? undefined : this.statementsOf(piece);
      let offset = wasm[piece];
      const nextRow = statements?.rowAfterStructure(offset);
      const row = nextRow ?? (statements ? statements.rowAt(offset) : NO_ROW);
      const until = statements && nextRow === undefined ? statements.until : 0;
      if (row !== NO_ROW && nextRow === undefined) statements?.noteMapped(row, offset);
      firsts[this.stretchCount] = piece;
      leadsOn[this.stretchCount] = Number(nextRow !== undefined);
      rows[this.stretchCount++] = row;
      for (piece++; piece < wasm.length && wasm[piece] >= offset && wasm[piece] < until; offset = wasm[piece++]) {
        if (statements?.structure.isAt(wasm[piece])) break;
        if (isSimple) continue;
        if (
          owners?.[piece] !== owners?.[piece - 1] ||
          starts[piece] !== ends[piece - 1] ||
          starts[piece] === instance.entry
        )
          break;
      }
    }
    firsts[this.stretchCount] = wasm.length;
    this.adoptUnmappedStatements();
  }

  /** In a sparse map, the last piece before a statement may be all that it has. */
  private adoptUnmappedStatements(): void {
    const { firsts, rows, leadsOn } = this;
    for (let stretch = this.stretchCount - 1; stretch >= 0; stretch--) {
      const statements = leadsOn[stretch] ? this.statementsOf(firsts[stretch]) : undefined;
      if (!statements?.lacksCode(rows[stretch])) continue;
      statements.noteMapped(rows[stretch], this.layout.wasm[firsts[stretch]]);
      leadsOn[stretch] = 0;
    }
  }

  /** `inlinedStarts` has the native offsets at which the module's inlined calls start or resume. */
  write(inlinedStarts: ReadonlySet<NativeOffset>): void {
    // With no sequence at all, debuggers step over the function, as they should.
    if (this.statements.size === 0) return;
    this.findStretches();
    this.count();
    const { starts, ends, wasm, instance } = this.layout;
    const { lines } = this.unit;
    const { firsts, rows, leadsOn } = this;
    const prologueEnd = this.findPrologueEnd();
    let lastRow = NEW_SEQUENCE;
    let lastStatements: Statements | undefined;
    let lastOffset = NO_INSTRUCTION;
    for (let stretch = 0; stretch < this.stretchCount; stretch++) {
      const piece = firsts[stretch];
      const last = firsts[stretch + 1] - 1;
      const start = starts[piece];
      if (piece === 0 || start !== ends[piece - 1]) {
        if (piece > 0) lines.endSequence(ends[piece - 1] - this.sequenceStart);
        lines.beginSequence(instance.base + start);
        this.sequenceStart = start;
        lastRow = NEW_SEQUENCE;
      }
      const offset = wasm[piece];
      let statements = this.statementsOf(piece);
      let row = rows[stretch];
      // An instruction whose code is only interrupted by unowned bytes does not start its statement again.
      const isRepeat = offset === lastOffset && statements === lastStatements;
      let flags = row !== NO_ROW && !isRepeat && statements?.startsAt(row, offset) ? LINE_FLAG.statement : 0;
      if (start === instance.entry) flags = LINE_FLAG.statement;
      if (start === prologueEnd) flags = LINE_FLAG.statement | LINE_FLAG.prologueEnd;
      // GDB steps into a function only if its first byte has a line. And where a function opens with a loop, its
      // breakpoint is hit once, and one on the loop's first line each time round.
      const isOpening =
        (start === instance.entry && !statements?.hasLine(row)) ||
        (leadsOn[stretch] && (start === instance.entry || start === prologueEnd));
      const isNew = flags !== 0 || row !== lastRow || statements !== lastStatements;
      if (isOpening) {
        statements = this.outermost;
        row = this.opening(start, flags);
      } else if (isNew && leadsOn[stretch] && flags === 0 && statements?.hasLine(row)) {
        // A step into an inlined call stops here, and shows the row.
        if (inlinedStarts.has(start)) [this.shownStatements, this.shownRow] = [statements, row];
        this.passage(start);
        row = NO_ROW;
      } else if (offset === NO_INSTRUCTION && flags === 0 && start > prologueEnd && this.precedesStatement(stretch)) {
        this.passage(start);
      } else if (isNew) this.row(start, statements, row, flags);
      if (start < prologueEnd && prologueEnd < ends[last]) {
        this.row(prologueEnd, statements, row, LINE_FLAG.statement | LINE_FLAG.prologueEnd);
      }
      lastRow = row;
      lastStatements = statements;
      if (offset !== NO_INSTRUCTION) lastOffset = wasm[last];
    }
    lines.endSequence(ends[wasm.length - 1] - this.sequenceStart);
  }

  /** A branch to a statement may arrive in the moves that the native compiler put before it. */
  private precedesStatement(stretch: number): boolean {
    const { starts, ends, wasm } = this.layout;
    const [next, row] = [this.firsts[stretch + 1], this.rows[stretch + 1]];
    if (stretch + 1 === this.stretchCount || row === NO_ROW || starts[next] !== ends[next - 1]) return false;
    return this.statementsOf(next)?.startsAt(row, wasm[next]) === true;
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
    if (table.lines[row] > 0) {
      this.shownStatements = statements;
      this.shownRow = row;
    }
    lines.position(file, table.columns[row], table.discriminators[row]);
    if (table.flags[row] & ROW.epilogueBegin) flags |= LINE_FLAG.epilogueBegin;
    lines.row(at - this.sequenceStart, table.lines[row], flags);
  }

  /** Writes the line on which the function opens, and gives its row, if it has one. */
  private opening(at: NativeOffset, flags: number): number {
    const { outermost } = this;
    const row = outermost?.openingRow ?? NO_ROW;
    const declared = outermost?.lineBeforeOpeningLoop();
    if (!outermost || !declared) {
      this.row(at, outermost, row, flags);
      return row;
    }
    this.unit.lines.position(outermost.files.indexOf(outermost.table.files[row]), 0, 0);
    this.unit.lines.row(at - this.sequenceStart, declared, flags);
    return NO_ROW;
  }

  /**
   * Code that a step must cross without forgetting the line that it came from. GDB does that at the start of a row that
   * is no statement, and ignores line 0. LLDB does it on line 0, and takes the last row at an address. The first row
   * repeats the one before: `finish` may show it, and the next statement's line would cost a stop where a branch
   * arrives in the middle.
   */
  private passage(at: NativeOffset): void {
    if (this.shownStatements) this.row(at, this.shownStatements, this.shownRow, 0);
    this.row(at, undefined, NO_ROW, 0);
  }

  /** Where a breakpoint on the function goes: the first code after the module's prologue that has a line. */
  private findPrologueEnd(): NativeOffset {
    const { starts, outermost } = this.layout;
    const { code } = outermost;
    const { firsts, rows, leadsOn } = this;
    let offset = code.firstMapped(this.frames[0].source.prologueEnd);
    for (; offset !== undefined; offset = code.firstMapped(offset + 1)) {
      const piece = lowerBound(starts, code.nativeRanges(offset, offset + 1)[0]);
      const stretch = floorIndex(firsts, piece, 0, this.stretchCount + 1);
      const statements = this.statementsOf(piece);
      if (!statements?.hasLine(rows[stretch])) continue;
      if (!leadsOn[stretch]) return this.whenArgumentsAreReadable(piece, stretch);
      statements.structure.skip(offset);
      if (statements.structure.passedLoop) return starts[piece];
    }
    return -1;
  }

  /**
   * The native prologue may still be putting arguments in place. We wait for that, but not past the current row. A
   * value's range may start inside an instruction, where a breakpoint would corrupt the code; a piece never does.
   */
  private whenArgumentsAreReadable(piece: number, stretch: number): NativeOffset {
    const { starts, outermost } = this.layout;
    const { values, source } = this.frames[0];
    const last = this.firsts[stretch + 1] - 1;
    const parameters = source.locals.slice(0, source.parameterCount);
    const timelines = [values.memory, ...parameters.map((type, index) => values.slot(outermost, 'local', index, type))];
    return timelines.reduce((ready, timeline) => {
      const arrivesInTime = !timeline.at(starts[piece]) && timeline.until <= starts[last];
      return arrivesInTime ? Math.max(ready, starts[lowerBound(starts, timeline.until)]) : ready;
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
