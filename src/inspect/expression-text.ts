import { REGISTERS } from '../map/registers.js';
import type { Architecture } from '../map/types.js';
import { Cursor } from '../read/cursor.js';
import { DW_FORM, DW_OP, WASM_LOCATION } from '../read/dwarf/constants.js';
import type { Entry } from '../read/dwarf/entry.js';
import { type Operation, operandCount, readExpression } from '../read/dwarf/expression.js';
import type { Unit } from '../read/dwarf/unit.js';
import { hex } from '../read/errors.js';
import { bytesText, speller } from './spelling.js';
import { signed } from './text.js';

export interface ExpressionStyle {
  /** Names the registers. Wasm has none. */
  arch?: Architecture;
  /** Gives equal operations one spelling, whatever their encoding. */
  stable?: boolean;
  /** Resolves address indices and references. */
  unit?: Unit;
  /** False for a split unit without its module: address indices stay as they are. */
  hasAddressTable?: boolean;
  address?(address: number): string;
  entry?(entry: Entry): string;
}

const NATIVE_ENCODING = { version: 5, addressSize: 8, offsetSize: 4 };
const MAX_NESTING = 4;
const operatorName = speller('DW_OP', DW_OP);

const WASM_KINDS: Record<number, string> = {
  [WASM_LOCATION.local]: 'local',
  [WASM_LOCATION.global]: 'global',
  [WASM_LOCATION.stack]: 'stack',
  [WASM_LOCATION.fixedGlobal]: 'global',
};

/** The operators that refer to an entry: which operand does, and in which form. */
const REFERENCES = new Map<number, ['first' | 'second', number]>();
for (const name of ['call2', 'call4', 'GNU_parameter_ref', 'const_type', 'convert', 'reinterpret'] as const) {
  REFERENCES.set(DW_OP[name], ['first', DW_FORM.ref4]);
}
for (const name of ['regval_type', 'deref_type', 'xderef_type'] as const) {
  REFERENCES.set(DW_OP[name], ['second', DW_FORM.ref4]);
}
for (const name of ['call_ref', 'implicit_pointer', 'GNU_implicit_pointer', 'GNU_variable_value'] as const) {
  REFERENCES.set(DW_OP[name], ['first', DW_FORM.ref_addr]);
}

export function registerName(arch: Architecture | undefined, register: number): string {
  return (arch && REGISTERS[arch].names[register]) ?? `register${register}`;
}

function numberText(value: number | bigint): string {
  return value > 0xffff ? hex(value) : `${value}`;
}

/** Literals, registers and addresses, which have several encodings each: the plain name, the exact one, and the operand. */
function encodedText({ code, first, second, big }: Operation, style: ExpressionStyle): string | undefined {
  const spell = (plain: string, exact: string, operand: string): string =>
    `${style.stable ? `DW_OP_${plain}` : exact} ${operand}`;
  const register = (number: number): string => registerName(style.arch, number);
  const address = style.address ?? hex;
  if (code >= DW_OP.lit0 && code <= DW_OP.lit31) return `DW_OP_${style.stable ? 'const ' : 'lit'}${code - DW_OP.lit0}`;
  if (code >= DW_OP.reg0 && code <= DW_OP.reg31) {
    return spell('reg', `DW_OP_reg${code - DW_OP.reg0}`, register(code - DW_OP.reg0));
  }
  if (code >= DW_OP.breg0 && code <= DW_OP.breg31) {
    return spell('breg', `DW_OP_breg${code - DW_OP.breg0}`, register(code - DW_OP.breg0) + signed(big ?? first));
  }
  const name = operatorName(code);
  if (code >= DW_OP.const1u && code <= DW_OP.consts) return spell('const', name, numberText(big ?? first));
  if (code === DW_OP.regx) return spell('reg', name, register(first));
  if (code === DW_OP.bregx) return spell('breg', name, register(first) + signed(second));
  if (code === DW_OP.addr) return `${name} ${big ? hex(big) : address(first)}`;
  if (style.hasAddressTable === false) return undefined;
  if (style.unit && (code === DW_OP.addrx || code === DW_OP.GNU_addr_index)) {
    return spell('addr', name, address(style.unit.indexedAddress(first)));
  }
  if (style.unit && (code === DW_OP.constx || code === DW_OP.GNU_const_index)) {
    return spell('const', name, numberText(style.unit.indexedAddress(first)));
  }
  return undefined;
}

function operandTexts(operation: Operation, { arch, unit, entry }: ExpressionStyle): string[] {
  const { code, first, second, big } = operation;
  if (code === DW_OP.WASM_location) return [WASM_KINDS[first] ?? `kind${first}`, numberText(second)];
  const texts = {
    first: code === DW_OP.regval_type ? registerName(arch, first) : numberText(big ?? first),
    second: numberText(second),
  };
  const [operand, form] = REFERENCES.get(code) ?? [];
  if (operand && form && operation[operand] !== 0 && unit && entry) {
    texts[operand] = `(${entry(unit.reference(form, operation[operand], operation.start))})`;
  }
  return [texts.first, texts.second].slice(0, operandCount(code));
}

/** A jump is shown in operations, not in bytes: `+2` passes over the next two. */
function jumpText(operations: Operation[], position: number): string {
  const { end, first } = operations[position];
  const step = first < 0 ? -1 : 1;
  for (let target = position + 1; target >= 0 && target <= operations.length; target += step) {
    const start = operations[target]?.start ?? operations[target - 1].end;
    if (start === end + first) return signed(target - position - 1);
    if ((start - end - first) * step > 0) break;
  }
  return `${signed(first)} bytes`;
}

/** The operations from the cursor to its end. Throws `InputError` on damage. */
export function expressionText(cursor: Cursor, style: ExpressionStyle, nesting: number = 0): string {
  if (nesting > MAX_NESTING) cursor.fail('expressions are nested too deep');
  const operations = readExpression(cursor, style.unit ?? NATIVE_ENCODING);
  const texts = operations.map((operation, position) => {
    const { code, block, end } = operation;
    const name = operatorName(code);
    if (code === DW_OP.skip || code === DW_OP.bra) return `${name} ${jumpText(operations, position)}`;
    if (block && (code === DW_OP.entry_value || code === DW_OP.GNU_entry_value)) {
      const inner = new Cursor(cursor.bytes, cursor.label, end - block.length, end, cursor.input);
      return `${name}(${expressionText(inner, style, nesting + 1)})`;
    }
    const rest = block ? [bytesText(block)] : [];
    return encodedText(operation, style) ?? [name, ...operandTexts(operation, style), ...rest].join(' ');
  });
  return texts.join(', ') || '(empty)';
}
