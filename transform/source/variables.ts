import { pushed } from '../../src/read/column.js';
import { DW_AT, DW_TAG } from '../../src/read/dwarf/constants.js';
import type { Entry } from '../../src/read/dwarf/entry.js';
import { type InputError, tolerate } from '../../src/read/errors.js';
import { type CodeOffset, END } from '../../src/read/offsets.js';
import type { Piece, WasmExpression } from '../expression/parse.js';
import type { LossReason } from '../report.js';
import type { Program } from './program.js';

/** Where a variable is over `[from, to)` of the Wasm code; `to` is `END` for the whole of its scope. */
export interface WasmLocation {
  from: CodeOffset;
  to: CodeOffset;
  expression: WasmExpression;
  /** The parts of the range, ascending, in which pieces of the expression are not believed. */
  doubts?: Doubt[];
}

/** Over `[from, to)`, a copy of the location's expression, with some pieces marked, stands for it. */
export interface Doubt {
  from: CodeOffset;
  to: CodeOffset;
  expression: WasmExpression;
}

export function distrusting(
  expression: WasmExpression,
  reason: LossReason,
  isWrong: (piece: Piece) => boolean,
): WasmExpression {
  const pieces = expression.pieces.map((piece) => (isWrong(piece) ? { ...piece, distrusted: reason } : piece));
  return { ...expression, pieces };
}

/** DWARF's addresses may be any 64-bit number. */
export const asCodeOffset = (address: number): CodeOffset => (address < END ? address | 0 : END);

export const isVariableTag = (tag: number): boolean => tag === DW_TAG.variable || tag === DW_TAG.formal_parameter;

/** Where one subprogram's entries put its frame and its variables. */
export class Variables {
  /** Computes the linear-memory address that `DW_OP_fbreg` counts from. */
  readonly frameBase: Piece | undefined;
  /** The local that it reads. */
  readonly frameLocal: number | undefined;
  /** By entry index. A variable whose location is damaged or garbled has `undefined`. */
  readonly locations = new Map<number, WasmLocation[] | undefined>();
  readonly hasCallSites: boolean = false;
  /** -1 if none is named. */
  highestLocal: number;

  constructor(
    readonly subprogram: Entry,
    private readonly program: Program,
    onDamage: (error: InputError) => void,
  ) {
    this.frameBase = tolerate(() => this.readFrameBase(), onDamage);
    this.frameLocal = this.frameBase?.slots.find(({ kind }) => kind === 'local')?.index;
    this.highestLocal = this.frameLocal ?? -1;
    const { unit, index: root } = subprogram;
    const { tags, ends } = unit.entries;
    for (let index = root + 1; index < ends[root]; index++) {
      const tag = tags[index];
      if (tag === DW_TAG.subprogram) index = ends[index] - 1;
      else if (tag === DW_TAG.call_site || tag === DW_TAG.GNU_call_site) this.hasCallSites = true;
      else if (isVariableTag(tag)) this.add(index, onDamage);
    }
  }

  private add(index: number, onDamage: (error: InputError) => void): void {
    const locations = tolerate(() => this.readLocations(this.subprogram.unit.entry(index)), onDamage);
    if (locations?.length !== 0) this.locations.set(index, locations);
  }

  private readFrameBase(): Piece | undefined {
    const locations = this.subprogram.locations(DW_AT.frame_base);
    if (locations.length !== 1) return undefined;
    const { pieces, usesFrameBase, usesStack } = this.program.expressions.parse(locations[0], this.subprogram.unit);
    const computes = pieces[0].kind === 'value' || pieces[0].kind === 'memory';
    return pieces.length === 1 && computes && !usesFrameBase && !usesStack ? pieces[0] : undefined;
  }

  private readLocations(variable: Entry): WasmLocation[] | undefined {
    let locations: WasmLocation[] = [];
    for (const source of variable.locations()) {
      if (this.program.isFromWalrus && source.to !== Infinity) return undefined;
      const expression = this.program.location(source, variable);
      if (expression.pieces.every(({ kind }) => kind === 'empty')) continue;
      this.highestLocal = Math.max(this.highestLocal, expression.highestLocal);
      locations = pushed(locations, {
        from: asCodeOffset(source.from),
        to: asCodeOffset(source.to),
        expression,
        doubts: undefined,
      });
    }
    return locations;
  }
}
