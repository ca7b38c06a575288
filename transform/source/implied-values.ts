import { DW_AT, DW_OP, DW_TAG } from '../../src/read/dwarf/constants.js';
import type { Entry } from '../../src/read/dwarf/entry.js';
import type { Piece, WasmExpression } from '../expression/parse.js';
import { factsOf, underlying } from './types.js';

const WIDEST_SCALAR = 8;
const ADDRESSING: number[] = [DW_OP.fbreg, DW_OP.addr, DW_OP.plus_uconst, DW_OP.plus, DW_OP.WASM_location];

/** A local holds a scalar itself, and the address of what no local could hold. Between the two it may be either. */
function kindOfSlot(variable: Entry): Piece['kind'] {
  const type = underlying(variable.type);
  const { size, result } = factsOf(type);
  if (result || type?.has(DW_AT.GNU_vector)) return 'value';
  return size > WIDEST_SCALAR || (size === 0 && type?.tag === DW_TAG.array_type) ? 'memory' : 'unsupported';
}

function kindOf(piece: Piece, variable: Entry): Piece['kind'] {
  const { kind, operations, slots, usesFrameBase, staticAddress, readsMemory, terminator } = piece;
  if (kind !== 'memory') return kind;
  if (usesFrameBase || staticAddress !== undefined)
    return operations.every(({ code }) => ADDRESSING.includes(code)) ? 'memory' : 'unsupported';
  if (slots.length === 0 && !readsMemory) return 'value';
  if (operations.length > 1) return 'unsupported';
  return terminator ? 'value' : kindOfSlot(variable);
}

/** DWARF 2 and 3 have no `DW_OP_stack_value`. LLVM just leaves it out, so a value is spelled as an address is. */
export function withImpliedValues(expression: WasmExpression, variable: Entry): WasmExpression {
  if (variable.unit.version >= 4) return expression;
  return { ...expression, pieces: expression.pieces.map((piece) => ({ ...piece, kind: kindOf(piece, variable) })) };
}
