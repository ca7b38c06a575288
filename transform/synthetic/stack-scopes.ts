import type { CodeOffset } from '../../src/read/offsets.js';
import type { Body, WasmModule } from '../../src/read/wasm/module.js';
import { OperandStack } from '../../src/read/wasm/operand-stack.js';
import type { ValueType } from '../../src/read/wasm/types.js';

/** Each slot is one more level of lexical blocks. */
export const MAX_SLOTS = 64;

/** Where one slot of the operand stack holds one type, given the types below it. */
export interface StackScope {
  /** Flat `[from, to)` pairs. */
  ranges: CodeOffset[];
  /** The scopes of the next slot. */
  above: Map<ValueType, StackScope>;
}

/** A slot changes its type, and a variable cannot; so each stack of types is a scope, nested as the slots are. */
export function stackScopes(module: WasmModule, body: Body): StackScope['above'] {
  const bottom: StackScope['above'] = new Map();
  for (const stack = new OperandStack(module, body); stack.next(); ) {
    const { offset, nextOffset } = stack.instruction;
    const depth = stack.reachable ? Math.min(stack.depth, MAX_SLOTS) : 0;
    for (let slot = 0, level = bottom; slot < depth; slot++) {
      const scope: StackScope = level.get(stack.types[slot]) ?? { ranges: [], above: new Map() };
      level.set(stack.types[slot], scope);
      if (scope.ranges.at(-1) === offset) scope.ranges[scope.ranges.length - 1] = nextOffset;
      else scope.ranges.push(offset, nextOffset);
      level = scope.above;
    }
  }
  return bottom;
}
