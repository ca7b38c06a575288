import type { CodeOffset } from '../../src/read/offsets.js';
import { InstructionReader, OP } from '../../src/read/wasm/instructions.js';
import type { Body, WasmModule } from '../../src/read/wasm/module.js';

const STACK_ALIGNMENT = 16;
const I64_ADD = 0x7c;
const I64_SUB = 0x7d;
const I32_AND = 0x71;
const I64_AND = 0x83;

/** What is known of a value: a constant, the stack pointer on entry, or that pointer once it is lowered. */
type Known = number | 'entry' | 'lowered' | undefined;

function combine(opcode: number, left: Known, right: Known): Known {
  if (typeof right !== 'number' || right % STACK_ALIGNMENT !== 0) return undefined;
  if (opcode === I32_AND || opcode === I64_AND) return left === 'lowered' && right < 0 ? left : undefined;
  const change = opcode === OP.i32Sub || opcode === I64_SUB ? -right : right;
  return left === 'entry' && change < 0 ? 'lowered' : undefined;
}

const ARITHMETIC: number[] = [OP.i32Sub, I64_SUB, OP.i32Add, I64_ADD, I32_AND, I64_AND];

/** From `from` on, a local holds the frame's address. */
export interface FrameCopy {
  local: number;
  from: CodeOffset;
  /** The frame's size in bytes. */
  size: number;
  /** Whether the frame was moved further down to align it, by an amount that only the run tells. */
  isRealigned: boolean;
  /** The global that was lowered. */
  stackPointer: number;
}

/** Finds LLVM's prologue, which lowers the stack pointer and may align it, and the locals that it puts the result in. */
export function findFrameCopies(module: WasmModule, body: Body): FrameCopy[] {
  const reader = new InstructionReader(module, body);
  const locals = new Map<number, Known>();
  const stack: Known[] = [];
  let copies: FrameCopy[] = [];
  let isLowered = false;
  let size = 0;
  let isRealigned = false;
  let stackPointer = -1;
  while (reader.next()) {
    const { opcode, immediate } = reader;
    if (opcode === OP.globalGet) {
      const isEntry = module.globals[immediate]?.mutable && !isLowered;
      if (isEntry) stackPointer = immediate;
      stack.push(isEntry ? 'entry' : undefined);
    } else if (opcode === OP.i32Const || opcode === OP.i64Const) stack.push(immediate);
    else if (opcode === OP.localGet) stack.push(locals.get(immediate));
    else if (opcode === OP.localSet || opcode === OP.localTee) {
      const value = opcode === OP.localSet ? stack.pop() : stack.at(-1);
      if (value !== undefined || locals.size > 0) locals.set(immediate, value);
      if (value === 'lowered')
        copies.push({ local: immediate, from: reader.nextOffset, size, isRealigned, stackPointer });
    } else if (ARITHMETIC.includes(opcode)) {
      const right = stack.pop();
      const result = combine(opcode, stack.pop(), right);
      if (result && !isLowered) size = Math.abs(right as number);
      else if (result) isRealigned = true;
      if (result) [copies, isLowered] = [[], true];
      stack.push(result);
    } else if (isLowered) break;
    else {
      while (stack.length > 0) stack.pop();
      if (locals.size > 0) locals.clear();
    }
  }
  return copies;
}
