// A plain DWARF stack machine, written apart from the translator, that runs both Wasm and native expressions.
import { Cursor } from '../../dist/src/read/cursor.js';
import { constantName, DW_OP } from '../../dist/src/read/dwarf/constants.js';
import { readExpression } from '../../dist/src/read/dwarf/expression.js';

/**
 * `machine` has `addressSize`, `load(address, size)`, and `register(n)` and `cfa`, or `slot(kind, index)` and
 * `frameBase`. Returns the object's bytes as a number, and its address if it has one.
 */
export function evaluate(bytes, machine, size) {
  const bits = 8 * machine.addressSize;
  const wrap = (value) => BigInt.asUintN(bits, value);
  const signed = (value) => BigInt.asIntN(bits, value);
  const binary = {
    and: (a, b) => a & b,
    or: (a, b) => a | b,
    xor: (a, b) => a ^ b,
    plus: (a, b) => a + b,
    minus: (a, b) => a - b,
    mul: (a, b) => a * b,
    div: (a, b) => signed(a) / signed(b),
    mod: (a, b) => a % b,
    shl: (a, b) => a << b,
    shr: (a, b) => a >> b,
    shra: (a, b) => signed(a) >> b,
    eq: (a, b) => a === b,
    ne: (a, b) => a !== b,
    lt: (a, b) => signed(a) < signed(b),
    le: (a, b) => signed(a) <= signed(b),
    gt: (a, b) => signed(a) > signed(b),
    ge: (a, b) => signed(a) >= signed(b),
  };
  const unary = { neg: (a) => -a, not: (a) => ~a, abs: (a) => (signed(a) < 0n ? -a : a) };
  const operations = readExpression(new Cursor(bytes, 'expression'), { ...machine, version: 5, offsetSize: 4 });
  const stack = [];
  const push = (value) => stack.push(wrap(BigInt(value)));
  let direct;
  let whole = 0n;
  let filled = 0;
  const object = (length) => BigInt.asUintN(8 * length, direct ?? machine.load(stack.at(-1), length));

  for (let at = 0; at < operations.length; at++) {
    const { code, first, second, big, block, end } = operations[at];
    const name = constantName(DW_OP, code);
    const operand = big ?? BigInt(first);
    if (code >= DW_OP.lit0 && code <= DW_OP.lit31) push(code - DW_OP.lit0);
    else if (code >= DW_OP.reg0 && code <= DW_OP.reg31) direct = machine.register(code - DW_OP.reg0);
    else if (code >= DW_OP.breg0 && code <= DW_OP.breg31) push(machine.register(code - DW_OP.breg0) + operand);
    else if (name in binary) push(binary[name](...stack.splice(-2)));
    else if (name in unary) push(unary[name](stack.pop()));
    else if (name === 'addr' || name.startsWith('const')) push(operand);
    else if (name === 'plus_uconst') push(stack.pop() + operand);
    else if (name === 'fbreg') push((machine.frameBase ?? machine.cfa) + operand);
    else if (name === 'call_frame_cfa') push(machine.cfa);
    else if (name === 'WASM_location') push(machine.slot(first, second));
    else if (name.startsWith('deref')) push(machine.load(stack.pop(), first || machine.addressSize));
    else if (name === 'dup' || name === 'over' || name === 'pick') push(stack.at(-1 - (name === 'over' ? 1 : first)));
    else if (name === 'drop') stack.pop();
    else if (name === 'swap') stack.push(...stack.splice(-2).reverse());
    else if (name === 'rot') stack.splice(-2, 0, stack.pop());
    else if (name === 'stack_value') direct = stack.at(-1);
    else if (name === 'implicit_value') direct = block.reduceRight((value, byte) => (value << 8n) | BigInt(byte), 0n);
    else if (name === 'skip' || name === 'bra') {
      const target = operations.findIndex(({ start }) => start === end + first);
      if (name === 'skip' || stack.pop() !== 0n) at = (target < 0 ? operations.length : target) - 1;
    } else if (name === 'piece') {
      whole |= object(first) << BigInt(8 * filled);
      filled += first;
      direct = undefined;
      stack.length = 0;
    } else throw new Error(`cannot evaluate DW_OP_${name}`);
  }
  return filled > 0
    ? { value: whole }
    : { value: object(size), address: direct === undefined ? stack.at(-1) : undefined };
}
