import type { CodeOffset } from '../../../read/offsets.js';
import { InstructionReader, OP } from '../../../read/wasm/instructions.js';
import type { Body, WasmModule } from '../../../read/wasm/module.js';
import { opensBlock } from '../../../read/wasm/opcodes.js';

/** The `loop` and `end` instructions after which a `try_table` may deliver an exception. */
export function catchLandings(module: WasmModule, body: Body): Set<CodeOffset> {
  const landings = new Set<CodeOffset>();
  if (!module.code.subarray(body.start, body.end).includes(OP.tryTable)) return landings;
  const blocks = [{ opcode: OP.block as number, offset: body.start, isTarget: false }];
  for (const reader = new InstructionReader(module, body); reader.next(); ) {
    const { opcode, offset, labels, labelCount } = reader;
    // Its labels count from outside it.
    for (const label of opcode === OP.tryTable ? labels.slice(0, labelCount) : [])
      (blocks.at(-1 - label) ?? reader.fail(`there is no block for label ${label}`)).isTarget = true;
    if (opensBlock(opcode)) blocks.push({ opcode, offset, isTarget: false });
    const closed = opcode === OP.end || opcode === OP.delegate ? blocks.pop() : undefined;
    if (closed?.isTarget) landings.add(closed.opcode === OP.loop ? closed.offset : offset);
  }
  return landings;
}
