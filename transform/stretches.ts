import { NO_INSTRUCTION } from '../src/map/packed.js';
import type { NativeOffset } from '../src/read/offsets.js';
import { floorIndex, lowerBound } from '../src/read/search.js';
import type { OutputUnit } from './entries/output-unit.js';
import type { Frame } from './frame.js';
import type { Activation, CodeLayout } from './machine/code-layout.js';
import type { Ledger } from './report.js';
import { NO_ROW, Statements } from './statements.js';

/** One instance's native code in stretches, each of which runs on within one row of the module's line table. */
export class Stretches {
  readonly layout: CodeLayout;
  readonly outermost: Statements | undefined;
  /** By stretch: its first piece, its row, and 1 for the code of a `loop`, an `end` or the like, which only leads there. */
  readonly firsts: Int32Array;
  readonly rows: Int32Array;
  readonly leadsOn: Int32Array;
  /** 0 if the instance has no lines. */
  count = 0;
  private readonly statements = new Map<Activation, Statements>();

  /** `frames` starts with the outermost. The columns are valid until the job makes the next of these. */
  constructor(
    private readonly frames: Frame[],
    unit: OutputUnit,
  ) {
    this.layout = frames[0].values.layout;
    [this.firsts, this.rows, this.leadsOn] = unit.job.scratch.columnsFor(this.layout.wasm.length + 1);
    for (const { activation, source } of frames) {
      if (!source.lines || source.firstRow === source.endRow) continue;
      const { files } = unit.view(source.lines.header.unit);
      this.statements.set(activation, new Statements(source, files));
    }
    this.outermost = this.statements.get(this.layout.outermost);
    if (this.statements.size === 0) return;
    this.cut();
    this.adoptUnmappedStatements();
    this.countStatements(unit.job.ledger);
  }

  statementsOf(piece: number): Statements | undefined {
    const { owners } = this.layout;
    return owners ? this.statements.get(owners[piece]) : this.outermost;
  }

  /** A branch to a statement may arrive in the moves that the native compiler put before it. */
  precedesStatement(stretch: number): boolean {
    const { starts, ends, wasm } = this.layout;
    const [next, row] = [this.firsts[stretch + 1], this.rows[stretch + 1]];
    if (stretch + 1 === this.count || row === NO_ROW || starts[next] !== ends[next - 1]) return false;
    return this.statementsOf(next)?.startsAt(row, wasm[next]) === true;
  }

  /** Where a breakpoint on the function goes: the first code after the module's prologue that has a line. */
  findPrologueEnd(): NativeOffset {
    const { starts, outermost } = this.layout;
    const { code } = outermost;
    const { firsts, rows, leadsOn } = this;
    let offset = code.firstMapped(this.frames[0].source.prologueEnd);
    for (; offset !== undefined; offset = code.firstMapped(offset + 1)) {
      const piece = lowerBound(starts, code.nativeRanges(offset, offset + 1)[0]);
      const stretch = floorIndex(firsts, piece, 0, this.count + 1);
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

  /** Only a stretch's first piece can start a statement. */
  private cut(): void {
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
      firsts[this.count] = piece;
      leadsOn[this.count] = Number(nextRow !== undefined);
      rows[this.count++] = row;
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
    firsts[this.count] = wasm.length;
  }

  /** In a sparse map, the last piece before a statement may be all that it has. */
  private adoptUnmappedStatements(): void {
    const { firsts, rows, leadsOn } = this;
    for (let stretch = this.count - 1; stretch >= 0; stretch--) {
      const statements = leadsOn[stretch] ? this.statementsOf(firsts[stretch]) : undefined;
      if (!statements?.lacksCode(rows[stretch])) continue;
      statements.noteMapped(rows[stretch], this.layout.wasm[firsts[stretch]]);
      leadsOn[stretch] = 0;
    }
  }

  private countStatements(ledger: Ledger): void {
    for (const { activation, source } of this.frames) {
      const { kept, lost } = this.statements.get(activation)?.count() ?? { kept: 0, lost: 0 };
      ledger.lines.kept += kept;
      ledger.lines.lost += lost;
      if (lost > 0) ledger.lose('no-native-code', 'statements', source.name, lost);
    }
  }
}
