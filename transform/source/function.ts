import type { Entry } from '../../src/read/dwarf/entry.js';
import { type LineTable, ROW } from '../../src/read/dwarf/lines.js';
import { unlessDamaged } from '../../src/read/errors.js';
import { type CodeOffset, END } from '../../src/read/offsets.js';
import { lowerBound } from '../../src/read/search.js';
import { InstructionReader, OP } from '../../src/read/wasm/instructions.js';
import type { Body } from '../../src/read/wasm/module.js';
import type { FunctionType, ValueType } from '../../src/read/wasm/types.js';
import { withoutParameters } from '../../src/read/wat/identifiers.js';
import type { Piece, Slot } from '../expression/parse.js';
import type { Ledger } from '../report.js';
import { type FrameCopy, findFrameCopies } from './frame-set-up.js';
import { LocalWrites } from './local-writes.js';
import { undescribedName } from './names.js';
import { doubtOutdatedConstants } from './outdated-constants.js';
import { doubtOverwrittenLocals } from './overwritten-locals.js';
import type { Description, Program } from './program.js';
import { Salvage } from './salvage.js';
import { StackUse } from './stack-use.js';
import { contradictsCode, hasStaleLocals } from './stale-locals.js';
import { Structure } from './structure.js';
import { Variables, type WasmLocation } from './variables.js';

const MAX_SIZE_FIELD = 5;
const NO_LOCATIONS = new Map<number, undefined>();

/** What the module says about one function: its lines, its frame, and where its variables are in Wasm terms. */
export class SourceFunction {
  readonly description: Description | undefined;
  readonly name: string;
  readonly locals: ValueType[];
  readonly structure: Structure;
  /** Absent if the module's types are damaged. */
  readonly signature: FunctionType | undefined;
  readonly lines: LineTable | undefined;
  /** The function's rows in `lines`. */
  readonly firstRow: number = 0;
  readonly endRow: number = 0;
  /** Computes the linear-memory address that `DW_OP_fbreg` counts from. */
  frameBase: Piece | undefined = undefined;
  /** From here on the frame base is set. */
  frameReady: CodeOffset;
  /** From here on the frame base's local may hold something else. */
  frameEnd: CodeOffset = END;
  /** How the prologue set the frame base, if it is LLVM's. */
  frameCopy: FrameCopy | undefined = undefined;
  /** From here on the arguments are where the module says. */
  readonly prologueEnd: CodeOffset;
  /** By entry index. A variable whose location is damaged has `undefined`. */
  locations: ReadonlyMap<number, WasmLocation[] | undefined> = NO_LOCATIONS;
  /** Whether the code was rewritten after the DWARF named its locals and stack slots. */
  isStale = false;
  hasCallSites = false;
  private salvage: Salvage | undefined = undefined;
  private cachedStack: StackUse | null | undefined = undefined;

  constructor(
    private readonly program: Program,
    readonly body: Body,
    private readonly ledger: Ledger,
  ) {
    this.description = program.describe(body);
    const { unit, subprogram } = this.description ?? {};
    this.name = unlessDamaged(() => subprogram?.name) ?? withoutParameters(undescribedName(program, body.index));
    this.locals = program.locals(body);
    const { module } = program;
    this.structure = new Structure(
      module.code,
      body,
      unlessDamaged(() => module.locals(body).firstInstruction) ?? body.end,
    );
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
    if (subprogram) ledger.tolerate(() => this.readVariables(subprogram));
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

  /** How far a slot that a location names over `[from, to)` really holds its value. */
  validUntil({ kind, index }: Slot, from: CodeOffset, to: CodeOffset): CodeOffset {
    if (kind === 'global') return END;
    if (kind === 'local') return this.isStale ? (this.salvage?.validUntil(index) ?? 0) : END;
    return (this.isStale ? this.stack?.staysOnTopUntil(index, from, to) : this.stack?.validUntil(index, from, to)) ?? 0;
  }

  private readVariables(subprogram: Entry): void {
    const { program, body } = this;
    const variables = new Variables(subprogram, program, this.ledger.onDamage);
    this.locations = variables.locations;
    this.hasCallSites = variables.hasCallSites;
    this.isStale = hasStaleLocals(program) || contradictsCode(program, body, variables);
    if (this.isStale && variables.highestLocal >= 0) {
      this.salvage = new Salvage(program.module, body, variables);
      this.frameBase = this.salvage.frameBase;
      this.frameReady = this.salvage.frameReady;
      this.frameEnd = this.salvage.frameEnd;
    } else {
      this.frameBase = variables.frameBase;
      if (variables.frameLocal !== undefined) this.findFrameSetUp(variables.frameLocal);
      // Only LLVM reuses locals, and it gives every function a frame base. In a listing the variables are the locals.
      if (!variables.frameBase) return;
      doubtOutdatedConstants(program.module, body, variables);
      doubtOverwrittenLocals(program.module, body, variables);
    }
  }

  private findPrologueEnd(): CodeOffset {
    for (let row = this.firstRow; this.lines && row < this.endRow; row++) {
      if (this.lines.flags[row] & ROW.prologueEnd) return Math.max(this.lines.addresses[row], this.body.start);
    }
    return Math.max(this.frameReady, this.body.start + 1);
  }

  /** The frame base's local holds 0 until the prologue sets it. */
  private findFrameSetUp(local: number): void {
    const { module } = this.program;
    const reader = new InstructionReader(module, this.body);
    while (reader.next()) {
      if ((reader.opcode === OP.localSet || reader.opcode === OP.localTee) && reader.immediate === local) {
        this.frameReady = reader.nextOffset;
        this.frameCopy = findFrameCopies(module, this.body).findLast((copy) => copy.local === local);
        // Where no epilogue needs the frame, LLVM may give its local to another value after the last use.
        this.frameEnd = new LocalWrites(module, this.body).keptUntil(local, this.frameCopy?.from ?? this.frameReady);
        return;
      }
    }
    if (local >= this.parameterCount) this.frameBase = undefined;
  }
}
