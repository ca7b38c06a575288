// LLDB cannot show that only some of a variable's bytes are lost: it shows zeros, or refuses all. So such a variable gets
// a stand-in type that also says which bytes are lost, and the script shows the rest. `protocol.ts` names its members.
import { DW_AT, DW_OP, DW_TAG } from '../../src/read/dwarf/constants.js';
import type { Entry } from '../../src/read/dwarf/entry.js';
import { attribute } from '../../writer/attributes.js';
import type { SectionWriter } from '../../writer/section.js';
import type { TypeWriter } from '../entries/type-writer.js';
import type { Target } from '../expression/location.js';
import type { Piece } from '../expression/parse.js';
import type { NativeLocation } from '../locations.js';
import { NAMES } from '../pointers/protocol.js';
import type { WasmLocation } from '../source/variables.js';
import { writeStandIn } from './lldb-stand-ins.js';

/** An optimizer splits only small variables. */
const MAX_SIZE = 248;
/** LLDB takes no piece from `DW_OP_implicit_value`, so the bits come in constants of this size. */
const WORD = 4;

/** One that lies whole in memory somewhere would lose its address. */
const canBeMarked = ({ kind, terminator }: Piece): boolean =>
  kind !== 'implicit' && (terminator ? terminator.code === DW_OP.piece : kind !== 'memory');

export class PartialVariable {
  /** Whether the location that was written for `target` has any. */
  hasGaps = false;

  static of(variable: Entry, target: Target, locations: WasmLocation[]): PartialVariable | undefined {
    // LLDB would list the abstract parameter beside the stand-in, and find that one by name.
    if (variable.tag === DW_TAG.formal_parameter && variable.has(DW_AT.abstract_origin)) return undefined;
    const isComposite = target.holdsPointers && !target.isHostPointer && target.size > 0 && target.size <= MAX_SIZE;
    const isSplit = locations.some(({ expression }) => expression.pieces[0].terminator);
    const fits = ({ pieces }: WasmLocation['expression']): boolean =>
      pieces.every(canBeMarked) &&
      pieces.reduce((sum, { terminator }) => sum + (terminator?.first ?? 0), 0) <= target.size;
    return isComposite && isSplit && locations.every(({ expression }) => fits(expression))
      ? new PartialVariable(target)
      : undefined;
  }

  private constructor(private readonly target: Target) {
    target.onGap = () => {
      this.hasGaps = true;
      return false;
    };
  }

  /** Writes the variable with the stand-in type. `locate` writes its location for a target. */
  write(types: TypeWriter, variable: Entry, locate: (target: Target) => NativeLocation): void {
    const { ledger } = types.unit.job;
    const words = Math.ceil(this.target.size / (8 * WORD));
    const name = ledger.tolerate(() => variable.name) ?? '';
    const line = ledger.tolerate(() => variable.holderOf(DW_AT.decl_line)?.number(DW_AT.decl_line)) ?? 0;
    const members = {
      [NAMES.partialBytes]: this.target.size,
      [NAMES.partialLost]: WORD * words,
      [NAMES.partialPart]: WORD,
    };
    const type = writeStandIn(types, variable, members);
    types.make(variable.tag, [
      attribute.string(DW_AT.name, name),
      attribute.number(DW_AT.decl_line, line),
      attribute.reference(DW_AT.type, type),
      attribute.location(locate(this.marking(words)) as SectionWriter | number),
    ]);
  }

  private marking(words: number): Target {
    const lost = new Uint32Array(words);
    const onGap = (out: SectionWriter, from: number, to: number): boolean => {
      for (let byte = from / 8; byte < to / 8; byte++) lost[byte >> 5] |= 1 << (byte & 31);
      out.u8(DW_OP.piece).uleb((to - from) / 8);
      return true;
    };
    const afterPieces = (out: SectionWriter): void => {
      for (const word of [...lost, 0]) out.u8(DW_OP.constu).uleb(word).u8(DW_OP.stack_value).u8(DW_OP.piece).uleb(WORD);
      lost.fill(0);
    };
    return { ...this.target, onGap, afterPieces };
  }
}
