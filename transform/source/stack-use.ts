import type { CodeOffset } from '../../src/read/offsets.js';
import { OP } from '../../src/read/wasm/instructions.js';
import type { Body, WasmModule } from '../../src/read/wasm/module.js';
import { RESULT_TYPES } from '../../src/read/wasm/opcodes.js';
import { OperandStack } from '../../src/read/wasm/operand-stack.js';
import type { ValueType } from '../../src/read/wasm/types.js';

/** Marks a byte at which no instruction starts. Deeper stacks than this are not followed. */
const NONE = 0xff;

/** How long each operand-stack slot of one body keeps its value. */
export class StackUse {
  /** By offset in the body: the depth before the instruction, and how many of those slots it leaves alone. */
  private readonly depths: Uint8Array;
  private readonly spared: Uint8Array;
  private readonly topTypes: Uint8Array;

  constructor(
    private readonly module: WasmModule,
    private readonly body: Body,
  ) {
    const size = body.end - body.start;
    const columns = new Uint8Array(3 * size).fill(NONE);
    this.depths = columns.subarray(0, size);
    this.spared = columns.subarray(size, 2 * size);
    this.topTypes = columns.subarray(2 * size);
    const stack = new OperandStack(module, body);
    while (stack.next()) {
      const { depth, instruction } = stack;
      const at = instruction.offset - body.start;
      this.depths[at] = depth < NONE ? depth : 0;
      this.spared[at] = instruction.opcode === OP.localTee ? this.depths[at] : Math.min(depth - stack.pops, NONE - 1);
      if (depth > 0) this.topTypes[at] = RESULT_TYPES.indexOf(stack.types[depth - 1]);
    }
  }

  /**
   * Where a location in slot `index` over `[from, to)` really ends. LLVM closes only one variable's range when a slot
   * is popped. A range that does end at a pop was closed, so any earlier rewrite of the slot is a new value of the same
   * variable; any other range holds only until the first pop.
   */
  validUntil(index: number, from: CodeOffset, to: CodeOffset): CodeOffset {
    const { start, end } = this.body;
    let firstPop = 0;
    let lastPopped = false;
    for (let offset = Math.max(from, start); offset < Math.min(to, end); offset++) {
      const depth = this.depths[offset - start];
      if (depth === NONE) continue;
      if (depth <= index) return firstPop || offset;
      lastPopped = this.spared[offset - start] <= index || this.isTee(offset, index);
      if (this.spared[offset - start] <= index) firstPop ||= offset + 1;
    }
    return lastPopped ? to : firstPop || to;
  }

  /** The same after a rewrite, which keeps only this much: a value that is pushed at `from` stays until it is popped. */
  staysOnTopUntil(index: number, from: CodeOffset, to: CodeOffset): CodeOffset {
    const { start, end } = this.body;
    if (this.depths[from - start] !== index + 1) return from;
    for (let offset = from; offset < Math.min(to, end); offset++) {
      if (this.spared[offset - start] <= index) return offset + 1;
    }
    return to;
  }

  /** The type of the value in a slot at an offset: the type that the top had when that slot last was the top. */
  typeAt(index: number, offset: CodeOffset): ValueType | undefined {
    let at = Math.max(offset - this.body.start, 0);
    while (this.depths[at] === NONE) at++;
    for (; at >= 0 && this.depths[at] > index; at--)
      if (this.depths[at] === index + 1) return RESULT_TYPES[this.topTypes[at]];
    return undefined;
  }

  private isTee(offset: CodeOffset, index: number): boolean {
    return this.depths[offset - this.body.start] === index + 1 && this.module.code[offset] === OP.localTee;
  }
}
