// The dump of a plain module says where each frame was, and nothing of its locals.
import { ByteWriter } from '../../../../../writer/bytes.js';
import type { DumpedFrame, DumpedInstance } from '../../../../read/wasm/core-dump.js';
import { InstructionReader, OP } from '../../../../read/wasm/instructions.js';
import type { Body, WasmModule } from '../../../../read/wasm/module.js';
import { type Layout, PLACE } from '../../../shared/machine/machine.js';
import { COUNT_BITS } from '../../../shared/machine/store.js';
import type { Remains } from './dead-link.js';

const CALLS: number[] = [OP.call, OP.callIndirect, OP.callRef];

/** A dump does not name its module's build. But each frame is at an instruction, and a caller's is a call. */
function fits(module: WasmModule, { functionIndex, offset }: DumpedFrame, isCaller: boolean): boolean {
  const body = module.body(functionIndex);
  if (!body || offset === 0) return body !== undefined;
  const reader = new InstructionReader(module, body);
  while (reader.next() && reader.offset < body.start + offset);
  return reader.offset === body.start + offset && (!isCaller || CALLS.includes(reader.opcode));
}

/** Gives nothing unless the instance is of this module. `frames` are its own. */
export function plainRemains(module: WasmModule, instance: DumpedInstance, frames: DumpedFrame[]): Remains | undefined {
  const { globals, memories } = instance;
  if (globals.length !== module.globals.length || memories.length > module.memories.length) return undefined;
  if (!frames.every((frame, depth) => fits(module, frame, depth > 0))) return undefined;
  // Each call's record has its caller's place, and the host called the first.
  const records = new ByteWriter().u64(0);
  for (const { functionIndex, offset } of frames.toReversed())
    records.u32(offset).u32((functionIndex - module.importCounts.function + 1) * 2 ** COUNT_BITS);
  return { memory: memories[0] ?? { size: 0, segments: [] }, globals, records: records.view() };
}

/** A machine with no registers. It has no stack pointer either, which would be right for the innermost frame alone. */
export function plainLayout(module: WasmModule, layout: Layout, frames: DumpedFrame[]): Layout {
  const places = layout.places.slice();
  for (const { functionIndex, offset } of frames)
    places[(module.body(functionIndex) as Body).start + offset] ||= PLACE.mapped;
  return {
    id: layout.id,
    functions: layout.functions.map(() => ({ registerCount: 0, locals: new Map(), operands: [] })),
    places,
    registerCount: 0,
    globals: layout.globals.filter((index) => index !== layout.stackPointer && /^i/.test(module.globals[index].type)),
  };
}
