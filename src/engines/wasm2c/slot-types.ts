import type { CodeOffset } from '../../read/offsets.js';
import { floorIndex } from '../../read/search.js';
import type { OperandStack } from '../../read/wasm/operand-stack.js';
import type { ValueType } from '../../read/wasm/types.js';

/** wasm2c has one variable for each slot and type. This tells which of a slot's variables is in use. */
export class SlotTypes {
  /** By slot: the offsets from which it has another type. */
  private readonly changes: { offsets: CodeOffset[]; types: ValueType[] }[] = [];
  private untouched = 0;

  /** Call it at each instruction in turn. */
  record({ depth, pops, types, instruction }: OperandStack): void {
    for (let slot = this.untouched; slot < depth; slot++) {
      this.changes[slot] ??= { offsets: [], types: [] };
      const history = this.changes[slot];
      if (history.types.at(-1) === types[slot]) continue;
      history.offsets.push(instruction.offset);
      history.types.push(types[slot]);
    }
    this.untouched = depth - pops;
  }

  varies(slot: number): boolean {
    return this.changes[slot]?.types.length > 1;
  }

  at(slot: number, offset: CodeOffset): ValueType | undefined {
    const { offsets, types } = this.changes[slot];
    return types[floorIndex(offsets, offset)];
  }
}
