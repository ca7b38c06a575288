import { ANY_NUMBER } from '../column.js';
import type { Cursor } from '../cursor.js';
import { hex } from '../errors.js';
import { DW_OP, WASM_LOCATION } from './constants.js';
import type { Encoding } from './forms.js';

/** One operation of a DWARF expression. */
export interface Operation {
  code: number;
  /** The operands; 0 where there are fewer. */
  first: number;
  second: number;
  /** A constant's exact value, where `first` cannot hold it. */
  big?: bigint;
  /** The bytes of an implicit value, a typed constant or a nested expression. */
  block?: Uint8Array;
  /** Where its encoding starts and ends, in the cursor's offsets. */
  start: number;
  end: number;
}

type Operand = 'u1' | 'u2' | 'u4' | 'u8' | 's1' | 's2' | 's4' | 's8' | 'uleb' | 'sleb' | 'address' | 'offset';
type Shape = readonly (Operand | 'block' | 'block1')[];
type Name = keyof typeof DW_OP;

const SHAPES: [Shape, Name[]][] = [
  [['address'], ['addr']],
  [['u1'], ['const1u', 'pick', 'deref_size', 'xderef_size']],
  [['u2'], ['const2u', 'call2']],
  [['u4'], ['const4u', 'call4', 'GNU_parameter_ref']],
  [['u8'], ['const8u']],
  [['s1'], ['const1s']],
  [['s2'], ['const2s', 'bra', 'skip']],
  [['s4'], ['const4s']],
  [['s8'], ['const8s']],
  [['uleb'], ['constu', 'plus_uconst', 'regx', 'piece', 'addrx', 'constx', 'GNU_addr_index', 'GNU_const_index']],
  [['uleb'], ['convert', 'reinterpret', 'GNU_convert', 'GNU_reinterpret']],
  [['sleb'], ['consts', 'fbreg']],
  [['offset'], ['call_ref', 'GNU_variable_value']],
  [['block'], ['implicit_value', 'entry_value', 'GNU_entry_value']],
  [['uleb', 'sleb'], ['bregx']],
  [
    ['uleb', 'uleb'],
    ['bit_piece', 'regval_type', 'GNU_regval_type'],
  ],
  [
    ['offset', 'sleb'],
    ['implicit_pointer', 'GNU_implicit_pointer'],
  ],
  [
    ['uleb', 'block1'],
    ['const_type', 'GNU_const_type'],
  ],
  [
    ['u1', 'uleb'],
    ['deref_type', 'xderef_type', 'GNU_deref_type'],
  ],
];

const shapeByCode: (Shape | undefined)[] = new Array(256).fill(undefined);
for (const code of Object.values(DW_OP)) shapeByCode[code] = [];
shapeByCode.fill([], DW_OP.lit0, DW_OP.breg0).fill(['sleb'], DW_OP.breg0, DW_OP.breg31 + 1);
for (const [shape, names] of SHAPES) for (const name of names) shapeByCode[DW_OP[name]] = shape;

function readOperand(cursor: Cursor, operand: Operand, encoding: Encoding): number {
  if (operand === 'uleb') return cursor.uleb();
  if (operand === 'sleb') return cursor.sleb();
  if (operand === 'address') return cursor.uint(encoding.addressSize);
  if (operand === 'offset') return cursor.uint(encoding.offsetSize);
  if (operand === 's8') return Number(BigInt.asIntN(64, cursor.bigU64()));
  const size = Number(operand[1]);
  const value = cursor.uint(size);
  return operand[0] === 's' ? (value << (32 - 8 * size)) >> (32 - 8 * size) : value;
}

function readBig(cursor: Cursor, operand: Shape[number]): bigint {
  if (operand === 'uleb') return cursor.bigUleb();
  if (operand === 'sleb') return cursor.bigSleb();
  return operand === 's8' ? BigInt.asIntN(64, cursor.bigU64()) : cursor.bigU64();
}

function readOperation(cursor: Cursor, encoding: Encoding): Operation {
  const start = cursor.pos;
  const code = cursor.u8();
  const operation: Operation = {
    code,
    first: ANY_NUMBER,
    second: ANY_NUMBER,
    big: undefined,
    block: undefined,
    start,
    end: 0,
  };
  operation.first = operation.second = 0;
  const shape = shapeByCode[code] ?? cursor.fail(`unknown expression operator ${hex(code)}`, start);
  if (code === DW_OP.WASM_location) {
    operation.first = cursor.uleb();
    operation.second = operation.first === WASM_LOCATION.fixedGlobal ? cursor.u32() : cursor.uleb();
  }
  for (let i = 0; i < shape.length; i++) {
    const operand = shape[i];
    if (operand === 'block') operation.block = cursor.take(cursor.uleb());
    else if (operand === 'block1') operation.block = cursor.take(cursor.u8());
    else if (i === 0) operation.first = readOperand(cursor, operand, encoding);
    else operation.second = readOperand(cursor, operand, encoding);
  }
  operation.end = cursor.pos;
  if (!Number.isSafeInteger(operation.first) && shape.length === 1) {
    cursor.pos = start + 1;
    operation.big = readBig(cursor, shape[0]);
  }
  return operation;
}

/** Reads operations up to the cursor's end. */
export function readExpression(cursor: Cursor, encoding: Encoding): Operation[] {
  const operations: Operation[] = [];
  while (!cursor.done) operations.push(readOperation(cursor, encoding));
  return operations;
}

/** How many operands an operator has, blocks not counted. */
export function operandCount(code: number): number {
  if (code === DW_OP.WASM_location) return 2;
  return shapeByCode[code]?.filter((operand) => !operand.startsWith('block')).length ?? 0;
}
