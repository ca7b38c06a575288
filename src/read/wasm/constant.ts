import type { Cursor } from '../cursor.js';
import { skipHeapType } from './types.js';

/** What a constant expression gives, where it is one simple instruction. */
export type Constant =
  { kind: 'integer'; value: bigint } | { kind: 'global' | 'function'; index: number } | { kind: 'other' };

const OTHER: Constant = { kind: 'other' };
const END = 0x0b;
const EXTENDED_ARITHMETIC = [0x6a, 0x6b, 0x6c, 0x7c, 0x7d, 0x7e];
/** Index operands of the constant 0xfb instructions: struct.new*, array.new*, conversions and ref.i31. */
const GC_OPERANDS: Readonly<Record<number, number>> = { 0: 1, 1: 1, 6: 1, 7: 1, 8: 2, 26: 0, 27: 0, 28: 0 };

function readInstruction(cursor: Cursor, opcode: number): Constant {
  const start = cursor.pos - 1;
  if (opcode === 0x41) return { kind: 'integer', value: BigInt.asUintN(32, cursor.bigSleb()) };
  if (opcode === 0x42) return { kind: 'integer', value: BigInt.asUintN(64, cursor.bigSleb()) };
  if (opcode === 0x23) return { kind: 'global', index: cursor.uleb() };
  if (opcode === 0xd2) return { kind: 'function', index: cursor.uleb() };
  if (opcode === 0x43) cursor.skip(4);
  else if (opcode === 0x44) cursor.skip(8);
  else if (opcode === 0xd0) skipHeapType(cursor);
  else if (opcode === 0xfd && cursor.uleb() === 12) cursor.skip(16);
  else if (opcode === 0xfb) {
    const operands = GC_OPERANDS[cursor.uleb()] ?? cursor.fail('not a constant instruction', start);
    for (let i = 0; i < operands; i++) cursor.uleb();
  } else if (!EXTENDED_ARITHMETIC.includes(opcode)) cursor.fail('not a constant instruction', start);
  return OTHER;
}

/** `onFunction` hears where the index of each `ref.func` starts. */
export function readConstant(cursor: Cursor, onFunction?: (operand: number) => void): Constant {
  let constant: Constant | undefined;
  for (let opcode = cursor.u8(); opcode !== END; opcode = cursor.u8()) {
    const operand = cursor.pos;
    const result = readInstruction(cursor, opcode);
    if (result.kind === 'function') onFunction?.(operand);
    constant = constant ? OTHER : result;
  }
  return constant ?? OTHER;
}
