import { DW_AT, DW_TAG } from '../../src/read/dwarf/constants.js';
import type { Entry } from '../../src/read/dwarf/entry.js';
import { type LineTable, ROW } from '../../src/read/dwarf/lines.js';
import { tolerate } from '../../src/read/errors.js';
import { type CodeOffset, END } from '../../src/read/offsets.js';
import { lowerBound } from '../../src/read/search.js';
import { InstructionReader, OP } from '../../src/read/wasm/instructions.js';
import type { Body } from '../../src/read/wasm/module.js';
import type { FunctionType, ValueType } from '../../src/read/wasm/types.js';
import { withoutParameters } from '../../src/read/wat/identifiers.js';
import type { Piece, WasmExpression } from '../expression/parse.js';
import type { Ledger } from '../report.js';
import type { Description, Program } from './program.js';
import { StackUse } from './stack-use.js';
import { LocalWrites, wasRewritten } from './stale-locals.js';

/** Where a variable is over `[from, to)` of the Wasm code; `to` is `END` for the whole of its scope. */
export interface WasmLocation {
  from: CodeOffset;
  to: CodeOffset;
  expression: WasmExpression;
}

const MAX_SIZE_FIELD = 5;
const NUMERIC: (ValueType | undefined)[] = ['i32', 'i64'];

/** DWARF's addresses may be any 64-bit number. */
export const asCodeOffset = (address: number): CodeOffset => (address < END ? address | 0 : END);

export const isVariableTag = (tag: number): boolean => tag === DW_TAG.variable || tag === DW_TAG.formal_parameter;

/** What the module says about one function: its lines, its frame, and where its variables are in Wasm terms. */
export class SourceFunction {
  readonly description: Description | undefined;
  readonly name: string;
  readonly locals: ValueType[];
  /** Absent if the module's types are damaged. */
  readonly signature: FunctionType | undefined;
  readonly lines: LineTable | undefined;
  /** The function's rows in `lines`. */
  readonly firstRow: number = 0;
  readonly endRow: number = 0;
  /** Computes the linear-memory address that `DW_OP_fbreg` counts from. */
  frameBase: Piece | undefined;
  /** From here on the frame base is set. */
  frameReady: CodeOffset;
  /** From here on the arguments are where the module says. */
  readonly prologueEnd: CodeOffset;
  /** By entry index. A variable whose location is damaged has `undefined`. */
  readonly locations = new Map<number, WasmLocation[] | undefined>();
  /** Whether the code was rewritten after the DWARF named its locals and stack slots. */
  isStale = false;
  hasCallSites = false;
  private writes?: LocalWrites;
  private cachedStack?: StackUse | null;

  constructor(
    private readonly program: Program,
    readonly body: Body,
    private readonly ledger: Ledger,
  ) {
    this.description = program.describe(body);
    const { unit, subprogram } = this.description ?? {};
    this.name = tolerate(() => subprogram?.name, Boolean) ?? withoutParameters(program.module.functionName(body.index));
    this.locals = program.locals(body);
    this.signature = ledger.tolerate(() => program.module.signature(body.index));
    this.frameReady = body.start;
    this.lines = unit && ledger.tolerate(() => program.lines(unit));
    if (this.lines) {
      const { addresses, count, damage } = this.lines;
      if (damage) ledger.lose('damaged', damage);
      const covering = this.lines.rowAt(body.start);
      const isOwn = covering >= 0 && addresses[covering] >= body.start - MAX_SIZE_FIELD;
      this.firstRow = isOwn ? covering : lowerBound(addresses, body.start + 1, 0, count);
      this.endRow = lowerBound(addresses, body.end, this.firstRow, count);
    }
    if (subprogram) {
      ledger.tolerate(() => this.readFrameBase(subprogram));
      this.readLocations(subprogram);
      this.checkLocals();
    }
    this.prologueEnd = this.findPrologueEnd();
  }

  get parameterCount(): number {
    return this.signature?.params.length ?? 0;
  }

  get stack(): StackUse | undefined {
    if (this.cachedStack === undefined) {
      this.cachedStack = this.ledger.tolerate(() => new StackUse(this.program.module, this.body)) ?? null;
    }
    return this.cachedStack ?? undefined;
  }

  /** A parameter that nothing writes to keeps its number and its value through any rewrite. */
  trustsLocal(index: number): boolean {
    return !this.isStale || (index < this.parameterCount && this.writes?.isUntouched(index) === true);
  }

  private checkLocals(): void {
    if (this.locations.size === 0 || !(this.isStale || wasRewritten(this.lines))) return;
    this.writes = this.ledger.tolerate(() => new LocalWrites(this.program.module, this.body));
    const frameBase = this.frameBase?.slots.find(({ kind }) => kind === 'local')?.index;
    this.isStale ||= !this.writes?.confirms(this.locations.values(), frameBase);
  }

  private findPrologueEnd(): CodeOffset {
    for (let row = this.firstRow; this.lines && row < this.endRow; row++) {
      if (this.lines.flags[row] & ROW.prologueEnd) return Math.max(this.lines.addresses[row], this.body.start);
    }
    return Math.max(this.frameReady, this.body.start + 1);
  }

  private readFrameBase(subprogram: Entry): void {
    const locations = subprogram.locations(DW_AT.frame_base);
    if (locations.length !== 1) return;
    const { pieces } = this.program.expressions.parse(locations[0], subprogram.unit);
    const [piece] = pieces;
    const computes = piece.kind === 'value' || piece.kind === 'memory';
    if (pieces.length > 1 || !computes || piece.usesFrameBase || piece.slots.some(({ kind }) => kind === 'stack'))
      return;
    this.frameBase = piece;
    for (const { kind, index } of piece.slots) if (kind === 'local') this.findFrameSetUp(index);
  }

  /** The frame base's local holds 0 until the prologue sets it. */
  private findFrameSetUp(local: number): void {
    const { module } = this.program;
    if (!NUMERIC.includes(this.locals[local])) this.isStale = true;
    else {
      const reader = new InstructionReader(module, this.body);
      while (reader.next()) {
        if ((reader.opcode === OP.localSet || reader.opcode === OP.localTee) && reader.immediate === local) {
          this.frameReady = Math.max(this.frameReady, reader.nextOffset);
          return;
        }
      }
      if (local >= this.parameterCount && !wasRewritten(this.lines)) this.frameBase = undefined;
    }
  }

  private readLocations(subprogram: Entry): void {
    const { unit, index: root } = subprogram;
    const { tags, ends } = unit.entries;
    for (let index = root + 1; index < ends[root]; index++) {
      const tag = tags[index];
      if (tag === DW_TAG.subprogram) index = ends[index] - 1;
      else if (tag === DW_TAG.call_site || tag === DW_TAG.GNU_call_site) this.hasCallSites = true;
      else if (isVariableTag(tag)) {
        const locations = this.ledger.tolerate(() => this.parseLocations(unit.entry(index)));
        if (locations?.length !== 0) this.locations.set(index, locations);
      }
    }
  }

  private parseLocations(variable: Entry): WasmLocation[] {
    const locations: WasmLocation[] = [];
    for (const source of variable.locations()) {
      const expression = this.program.location(source, variable);
      if (expression.pieces.every(({ kind }) => kind === 'empty')) continue;
      if (expression.highestLocal >= this.locals.length) this.isStale = true;
      locations.push({ from: asCodeOffset(source.from), to: asCodeOffset(source.to), expression });
    }
    return locations;
  }
}
