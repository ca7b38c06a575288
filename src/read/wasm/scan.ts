// Finds where instructions start, several times faster than decoding them: a table takes one step for each byte, so
// the processor has no branch to guess.
import { InstructionReader } from './instructions.js';
import type { Body, WasmModule } from './module.js';
import { IMMEDIATES, SHAPE } from './opcodes.js';

/** What the next byte is. Only `opcode` has bit 8 set. Each is the start of a row of `NEXT`. */
const STATE = { rare: 0, opcode: 0x100, number: 0x200, twoNumbers: 0x400, alignment: 0x600, blockType: 0x800 } as const;
const AFTER_OPCODE: Record<number, number | undefined> = {
  [IMMEDIATES.none]: STATE.opcode,
  [IMMEDIATES.index]: STATE.number,
  [IMMEDIATES.signed]: STATE.number,
  [IMMEDIATES.indexPair]: STATE.twoNumbers,
  [IMMEDIATES.memory]: STATE.alignment,
  [IMMEDIATES.blockType]: STATE.blockType,
};

const NEXT = new Uint16Array(STATE.blockType + 0x100);
for (let byte = 0; byte < 0x100; byte++) {
  NEXT[STATE.opcode + byte] = AFTER_OPCODE[SHAPE[byte]] ?? STATE.rare;
  NEXT[STATE.number + byte] = byte < 0x80 ? STATE.opcode : STATE.number;
  NEXT[STATE.twoNumbers + byte] = byte < 0x80 ? STATE.number : STATE.twoNumbers;
  // A higher one announces a memory index.
  if (byte < 0x40) NEXT[STATE.alignment + byte] = STATE.number;
  // A short type index, no type, or a number type.
  if (byte <= 0x40 || (byte >= 0x7b && byte < 0x80)) NEXT[STATE.blockType + byte] = STATE.opcode;
}

function scan(reader: InstructionReader, code: Uint8Array, end: number, offsets: Int32Array): number {
  let count = 0;
  for (let at = reader.nextOffset; at < end; ) {
    let state: number = STATE.opcode;
    while (at < end && state !== STATE.rare) {
      offsets[count] = at;
      count += (state >> 8) & 1;
      state = NEXT[state + code[at++]];
    }
    // The last instruction is a rare one, or is cut short.
    if (state !== STATE.opcode) at = reader.readAt(offsets[count - 1]).nextOffset;
  }
  return count;
}

/** Where each of a body's instructions starts. The next call for another body overwrites the result. */
export function instructionOffsets(module: WasmModule, body: Body): Int32Array {
  const last = module.lastScan;
  if (last.body === body) return last.offsets;
  last.body = undefined;
  if (last.room.length <= body.end - body.start) last.room = new Int32Array(2 * (body.end - body.start));
  last.offsets = last.room.subarray(0, scan(new InstructionReader(module, body), module.code, body.end, last.room));
  last.body = body;
  return last.offsets;
}
