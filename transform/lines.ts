import { NO_INSTRUCTION } from '../src/map/packed.js';
import { ROW } from '../src/read/dwarf/lines.js';
import type { NativeOffset } from '../src/read/offsets.js';
import { LINE_FLAG } from '../writer/lines.js';
import type { OutputUnit } from './entries/output-unit.js';
import type { Frame } from './frame.js';
import { NO_ROW, type Statements } from './statements.js';
import { Stretches } from './stretches.js';

const NEW_SEQUENCE = -2;

/** Writes one instance's line sequences, by walking its stretches in order. */
export class InstanceLines {
  private readonly stretches: Stretches;
  private sequenceStart = 0;
  /** The last row that was written with a line. */
  private shownStatements: Statements | undefined = undefined;
  private shownRow = NO_ROW;

  /** `frames` starts with the outermost. */
  constructor(
    frames: Frame[],
    private readonly unit: OutputUnit,
  ) {
    this.stretches = new Stretches(frames, unit);
  }

  /** `inlinedStarts` has the native offsets at which the module's inlined calls start or resume. */
  write(inlinedStarts: ReadonlySet<NativeOffset>): void {
    const { stretches } = this;
    // With no sequence at all, debuggers step over the function, as they should.
    if (stretches.count === 0) return;
    const { starts, ends, wasm, instance } = stretches.layout;
    const { lines } = this.unit;
    const { firsts, rows, leadsOn } = stretches;
    const prologueEnd = stretches.findPrologueEnd();
    let lastRow = NEW_SEQUENCE;
    let lastStatements: Statements | undefined;
    let lastOffset = NO_INSTRUCTION;
    for (let stretch = 0; stretch < stretches.count; stretch++) {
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
      let statements = stretches.statementsOf(piece);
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
        statements = stretches.outermost;
        row = this.opening(start, flags);
      } else if (isNew && leadsOn[stretch] && flags === 0 && statements?.hasLine(row)) {
        // A step into an inlined call stops here, and shows the row.
        if (inlinedStarts.has(start)) [this.shownStatements, this.shownRow] = [statements, row];
        this.passage(start);
        row = NO_ROW;
      } else if (
        offset === NO_INSTRUCTION &&
        flags === 0 &&
        start > prologueEnd &&
        stretches.precedesStatement(stretch)
      ) {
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
    const { outermost } = this.stretches;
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
}
