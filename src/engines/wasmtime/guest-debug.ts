/** Values under `-D guest-debug`, where the code itself keeps a copy of every local and operand in its frame. */

import { NO_INSTRUCTION } from '../../map/packed.js';
import type { MapValueRange } from '../../map/types.js';
import type { NativeOffset } from '../../read/offsets.js';
import { lowerBound } from '../../read/search.js';
import { EMPTY_STACK, type FrameTable, type StateSlot } from './frame-table.js';
import { type CompiledFunction, frameSlot, type ValueSource } from './function.js';
import { anotherModule } from './origin.js';

/** By the table's type codes. References come after these. */
const TYPES = ['i32', 'i64', 'f32', 'f64', 'v128'] as const;

/** Collects the ranges of operand stack slots. One runs on while its slot is empty, so that there are few. */
class OperandRanges {
  readonly ranges: MapValueRange[] = [];
  /** By depth. */
  private open: MapValueRange[] = [];
  private readonly depths: number[] = [];

  constructor(private readonly slot: StateSlot) {
    for (const parent of slot.shapeParents) this.depths.push(parent === EMPTY_STACK ? 0 : this.depths[parent] + 1);
  }

  cover(top: number, from: NativeOffset, to: NativeOffset): void {
    const { base, shapeParents, shapeOffsets, shapeTypes } = this.slot;
    for (let shape = top; shape < shapeParents.length; shape = shapeParents[shape]) {
      const stack = this.depths[shape];
      const type = TYPES[shapeTypes[shape]];
      const at = frameSlot(base + shapeOffsets[shape]);
      const open = this.open[stack];
      if (open?.at === at && open.type === type) open.to = to;
      else if (type) {
        this.open[stack] = { stack, type, from, to, at };
        this.ranges.push(this.open[stack]);
      }
    }
  }

  closeAll(): void {
    this.open = [];
  }
}

/**
 * Every instruction's code opens with a program point, where the slot holds the state before it. A row that neither
 * has a point nor continues the last one is code that was moved, and the slot does not describe its instruction.
 */
function followPoints(compiled: CompiledFunction, table: FrameTable, slot: StateSlot): MapValueRange[] {
  const { starts, owners, body, routine } = compiled;
  const operands = new OperandRanges(slot);
  const seen = new Uint8Array(body.end - body.start);
  let point = lowerBound(table.points, routine.address + compiled.entryEnd);
  let owner = NO_INSTRUCTION;
  let shape = EMPTY_STACK;
  for (let row = 1; row < owners.length; row++) {
    const first = point;
    while (table.points[point] < routine.address + starts[row + 1]) point++;
    if (point > first && owners[row] !== owner) {
      owner = owners[row];
      shape = table.shapeAt(first);
      // An instruction's second point is a call on its cold path, and leaves out the operands that it took.
      if (owner === NO_INSTRUCTION || seen[owner - body.start]++) operands.closeAll();
    }
    if (owners[row] === owner) operands.cover(shape, starts[row], starts[row + 1]);
    else owners[row] = NO_INSTRUCTION;
  }
  return operands.ranges;
}

/** The call that reports a stack overflow comes last. It belongs to the entry code, so the slot is not yet filled. */
function endOfState({ starts, owners, body, routine }: CompiledFunction, { points }: FrameTable): NativeOffset {
  const last = owners.lastIndexOf(body.start);
  const isCall = points[lowerBound(points, routine.address + starts[last])] < routine.address + starts[last + 1];
  return last > 0 && isCall ? starts[last] : routine.size;
}

export function guestDebugSlots(table: FrameTable, moduleIndex: number, everyInstruction: boolean): ValueSource {
  return (compiled) => {
    const { module, body, localTypes } = compiled;
    const slot = table.stateSlot(moduleIndex, body.index - module.importCounts.function);
    if (!slot) return [];
    if (slot.locals.length !== localTypes.length) throw anotherModule(`function ${body.index} has other locals`);
    const operands = everyInstruction ? followPoints(compiled, table, slot) : [];
    const [from, to] = [compiled.entryEnd, endOfState(compiled, table)];
    if (from >= to) return [];
    const values: MapValueRange[] = [{ context: true, from, to, at: frameSlot(slot.base) }];
    localTypes.forEach((type, local) => {
      if (type !== 'ref') values.push({ local, from, to, at: frameSlot(slot.base + slot.locals[local]) });
    });
    return values.concat(operands);
  };
}
