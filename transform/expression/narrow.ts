// `arithmetic.ts` writes for a stack of 64 bits. This is what differs where a debugger's has 32.
import { DW_OP } from '../../src/read/dwarf/constants.js';
import type { SectionWriter } from '../../writer/section.js';
import type { Inputs } from './arithmetic.js';
import { EXTEND, ORDERINGS } from './llvm-idioms.js';
import type { Piece } from './parse.js';

const NARROW = 4;
/** These rely on the room above a value's top bit. */
const NEED_ROOM: number[] = [DW_OP.shra, DW_OP.div, DW_OP.mod, DW_OP.abs, ...ORDERINGS];

export const hasNarrowStack = ({ addressing }: Inputs): boolean => addressing.flat?.addressSize === NARROW;

export function isLoneConstant({ kind, operations }: Piece): boolean {
  if (kind !== 'value' || operations.length !== 1) return false;
  const [{ code }] = operations;
  return (code >= DW_OP.const1u && code <= DW_OP.consts) || (code >= DW_OP.lit0 && code <= DW_OP.lit31);
}

export function writeWideConstant(out: SectionWriter, { operations: [{ code, first, big }] }: Piece): void {
  const value = code >= DW_OP.lit0 ? code - DW_OP.lit0 : (big ?? first);
  out.u8(DW_OP.implicit_value).u8(8).u64(BigInt(value));
}

/** Whether a computation for an object of `size` bytes needs more than 32 bits. */
export function needsWideStack(piece: Piece, inputs: Inputs, size: number): boolean {
  if (piece.kind === 'implicit' || isLoneConstant(piece)) return false;
  if ((piece.kind === 'value' && size > NARROW) || piece.slots.some((slot) => inputs.size(slot) > NARROW)) return true;
  return piece.operations.some(
    ({ code, first }) =>
      NEED_ROOM.includes(code) ||
      ((code === DW_OP.convert || code === DW_OP.deref_size) && first > NARROW) ||
      ((code === EXTEND.zero || code === EXTEND.sign) && first >= 8 * NARROW),
  );
}
