// The guest's stack in linear memory (tool-conventions, BasicCABI.md, "The linear stack").
import { InstructionReader, OP } from '../../read/wasm/instructions.js';
import type { Body, WasmModule } from '../../read/wasm/module.js';
import { Refusal } from './refusal.js';

const I64_SUB = 0x7d;
const I32_AND = 0x71;
const I64_AND = 0x83;
/** A function that calls nothing may use this much below the stack pointer, without moving it. */
const RED_ZONE = 128;

/**
 * How far below the stack pointer a function may have data. Alignment can take it past the red zone, and LLVM lets
 * `alloca` do so too.
 */
export function reachBelowStackPointer(module: WasmModule, body: Body, stackPointer: number): number {
  /** The operands on top, and the locals: a constant, or whether the value comes from the stack pointer. */
  const [operands, locals] = [[] as (number | boolean)[], new Map<number, number | boolean>()];
  let [reach, isUnbounded] = [RED_ZONE, false];
  for (const reader = new InstructionReader(module, body); reader.next(); ) {
    const { opcode, immediate } = reader;
    if (opcode === OP.globalSet && immediate === stackPointer) return reach;
    if (opcode === OP.globalGet) operands.push(immediate === stackPointer);
    else if (opcode === OP.i32Const || opcode === OP.i64Const) operands.push(immediate);
    else if (opcode === OP.localGet) operands.push(locals.get(immediate) ?? false);
    else if (opcode === OP.localSet) locals.set(immediate, operands.pop() ?? false);
    else if (opcode === OP.localTee) locals.set(immediate, operands.at(-1) ?? false);
    else if ([OP.i32Sub, I64_SUB, I32_AND, I64_AND, OP.i32Add].includes(opcode)) {
      const [right = false, left = false] = [operands.pop(), operands.pop()];
      const isLowered = left === true && opcode !== OP.i32Add;
      if (isLowered && typeof right === 'number') reach += Math.abs(right);
      else if (isLowered && right === false) isUnbounded = true;
      operands.push(isLowered && right !== true);
    } else if (operands.at(-1) !== true) operands.splice(-1, 1, false);
    else operands.length = 0;
  }
  if (isUnbounded) throw new Refusal('the innermost function has an array of variable length where the call would go');
  return reach;
}
