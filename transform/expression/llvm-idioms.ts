// When LLVM deletes an instruction, it appends the instruction's arithmetic to the locations that read its result. It
// means the arithmetic of its own types by that, and not the untyped kind of DWARF 5, section 2.5.1.4.
import { DW_OP } from '../../src/read/dwarf/constants.js';
import type { Operation } from '../../src/read/dwarf/expression.js';
import type { Piece, WasmExpression } from './parse.js';

/** Operations of our own. `first` is the number of bits that are extended. */
export const EXTEND = { zero: 0x100, sign: 0x101 } as const;
/** In the `second` of a comparison, a division or a remainder. */
export const SIGNEDNESS = { signed: 1, unsigned: 2 } as const;
export const ORDERINGS: number[] = [DW_OP.lt, DW_OP.le, DW_OP.gt, DW_OP.ge];

const ANY_CONSTANT = -1;
/** Before DWARF 5 there is no `convert`, and a sign is extended by `x | (x >> N - 1) * ~0 << N`. */
const SIGN_EXTENSION = [
  ...[DW_OP.dup, ANY_CONSTANT, DW_OP.shr, DW_OP.lit0, DW_OP.not, DW_OP.mul],
  ...[ANY_CONSTANT, DW_OP.shl, DW_OP.or],
];
const BITS_BY_MASK = new Map([1, 8, 16, 32].map((bits) => [BigInt(2 ** bits - 1), bits]));
/** A constant of 8 or 16 bits is extended by its sign even for an unsigned comparison, and its width is not said. */
const LOWEST_AMBIGUOUS = 2n ** 64n - 2n ** 15n;

function unsignedConstant(operation: Operation | undefined): bigint | undefined {
  if (!operation) return undefined;
  const { code, first, big } = operation;
  if (code >= DW_OP.lit0 && code <= DW_OP.lit31) return BigInt(code - DW_OP.lit0);
  return code === DW_OP.constu ? (big ?? BigInt(first)) : undefined;
}

/** The extension that starts at a position, with how many operations spell it. */
function extensionAt(operations: Operation[], at: number): { code: number; bits: number; length: number } | undefined {
  const matches = (code: number, i: number): boolean =>
    code === ANY_CONSTANT ? unsignedConstant(operations[at + i]) !== undefined : operations[at + i]?.code === code;
  if (SIGN_EXTENSION.every(matches)) {
    const bits = Number(unsignedConstant(operations[at + 6]));
    if (bits <= 64 && Number(unsignedConstant(operations[at + 1])) === bits - 1)
      return { code: EXTEND.sign, bits, length: SIGN_EXTENSION.length };
  }
  const bits = operations[at + 1]?.code === DW_OP.and && BITS_BY_MASK.get(unsignedConstant(operations[at]) ?? 0n);
  return bits ? { code: EXTEND.zero, bits, length: 2 } : undefined;
}

/** Only the form of a constant operand tells whether a comparison was signed. */
function signednessAfter(operand: Operation | undefined): number | undefined {
  if (operand?.code === DW_OP.consts) return SIGNEDNESS.signed;
  return (unsignedConstant(operand) ?? LOWEST_AMBIGUOUS) < LOWEST_AMBIGUOUS ? SIGNEDNESS.unsigned : undefined;
}

function asMeant(piece: Piece): Piece {
  const given = piece.operations;
  // LLVM writes no branches, and their targets are positions.
  if (piece.kind === 'unsupported' || given.some(({ code }) => code === DW_OP.bra || code === DW_OP.skip)) return piece;
  const operations: Operation[] = [];
  for (let at = 0; at < given.length; at++) {
    const operation = given[at];
    const extension = extensionAt(given, at);
    if (extension) {
      operations.push({ ...operation, code: extension.code, first: extension.bits, big: undefined });
      at += extension.length - 1;
    } else if (ORDERINGS.includes(operation.code)) {
      const second = signednessAfter(given[at - 1]);
      if (!second) return { ...piece, kind: 'unsupported' };
      operations.push({ ...operation, second });
    } else if (operation.code === DW_OP.div || operation.code === DW_OP.mod) {
      operations.push({ ...operation, second: SIGNEDNESS.signed });
    } else operations.push(operation);
  }
  return { ...piece, operations };
}

const computes = ({ operations }: Piece): boolean => operations.length > 2;

/** Spells out the extensions and the signedness that LLVM leaves implied. */
export function withLlvmArithmetic(expression: WasmExpression): WasmExpression {
  if (!expression.pieces.some(computes)) return expression;
  return { ...expression, pieces: expression.pieces.map((piece) => (computes(piece) ? asMeant(piece) : piece)) };
}
