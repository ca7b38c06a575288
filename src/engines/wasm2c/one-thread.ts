import { InstructionReader, OP } from '../../read/wasm/instructions.js';
import type { WasmModule } from '../../read/wasm/module.js';

const NOTIFY = 0xfe0000;
const WAIT_32 = 0xfe0001;
const WAIT_64 = 0xfe0002;

/** What these instructions do on a memory that is not shared: nobody is woken, and a wait traps. */
const REPLACEMENTS = new Map<number, number[]>([
  [NOTIFY, [OP.drop, OP.drop, OP.i32Const, 0]],
  [WAIT_32, [OP.unreachable]],
  [WAIT_64, [OP.unreachable]],
]);

/**
 * The module without the instructions that wait and notify. wasm2c cannot translate them, and the linker puts them in
 * every module that has a shared memory. No offset changes, so the module's DWARF still fits.
 */
export function forOneThread(module: WasmModule): Uint8Array {
  if (!module.memories.some(({ shared }) => shared)) return module.bytes;
  const bytes = Uint8Array.from(module.bytes);
  const code = bytes.subarray(module.codeStart);
  for (const body of module.bodies) {
    for (const reader = new InstructionReader(module, body); reader.next(); ) {
      const replacement = REPLACEMENTS.get(reader.opcode);
      if (replacement) code.fill(OP.nop, reader.offset, reader.nextOffset).set(replacement, reader.offset);
    }
  }
  return bytes;
}
