// A linker fills in numbers that are padded to five bytes, so that no code has to move. It changes nothing else in a
// body. See "Relocation Sections" in Linking.md of WebAssembly's tool conventions.
import type { ByteWriter } from '../../../../writer/bytes.js';
import type { CodeOffset } from '../../../read/offsets.js';
import { InstructionReader, OP } from '../../../read/wasm/instructions.js';
import type { Body, WasmModule } from '../../../read/wasm/module.js';
import { IMMEDIATES, SHAPE } from '../../../read/wasm/opcodes.js';
import { instructionOffsets } from '../../../read/wasm/scan.js';
import type { FunctionType } from '../../../read/wasm/types.js';

export const FIELD_SIZE = 5;
const EMPTY_BLOCK = 0x40;

const KIND = { other: 0, constant: 1, access: 2, call: 3, typed: 4, block: 5 } as const;
/** By an instruction's first byte. */
const KINDS = Uint8Array.from({ length: 256 }, (_, opcode) => {
  if (opcode === OP.i32Const) return KIND.constant;
  if (opcode === OP.call || opcode === OP.returnCall) return KIND.call;
  if ([OP.callIndirect, OP.returnCallIndirect, OP.callRef, OP.returnCallRef].some((it) => it === opcode))
    return KIND.typed;
  if (SHAPE[opcode] === IMMEDIATES.blockType || opcode === OP.tryTable) return KIND.block;
  return SHAPE[opcode] === IMMEDIATES.memory ? KIND.access : KIND.other;
});

/** No assembler would write a constant of the program so long. */
const isPadded = (code: Uint8Array, at: number): boolean =>
  (code[at] & code[at + 1] & code[at + 2] & code[at + 3]) >= 0x80 && code[at + 4] === 0 && !(code[at + 3] & 0x40);

const spellings = new WeakMap<FunctionType, Uint8Array>();

function spelling(type: FunctionType): Uint8Array {
  const bytes = spellings.get(type) ?? Buffer.from(`${type.params}>${type.results};`);
  spellings.set(type, bytes);
  return bytes;
}

/** Writes a body with the linker's fields blank, and the function types that it uses. Gives where those fields are. */
export function writeUnlinkedCode(out: ByteWriter, module: WasmModule, body: Body): CodeOffset[] {
  const { code } = module;
  const fields: CodeOffset[] = [];
  const reader = new InstructionReader(module, body);
  const shift = out.uleb(body.end - body.start).length - body.start;
  out.copy(code, body.start, body.end).bytes(spelling(module.signature(body.index)));
  const offsets = instructionOffsets(module, body);
  for (let i = 0; i < offsets.length; i++) {
    const offset = offsets[i];
    const kind = KINDS[code[offset]];
    if (kind === KIND.other || (kind === KIND.block && code[offset + 1] === EMPTY_BLOCK)) continue;
    if (kind >= KIND.call) {
      const { immediate } = reader.readAt(offset);
      if (immediate < 0) continue;
      const type = spelling(kind === KIND.call ? module.signature(immediate) : module.functionTypeAt(immediate));
      out.copy(type, 0, type.length);
    }
    // An access has its alignment first, and then a memory's index only if that is 64 or more.
    if (kind === KIND.access && code[offset + 1] >= 0x40) continue;
    const field = offset + (kind === KIND.access ? 2 : 1);
    if (!isPadded(code, field)) continue;
    fields.push(field);
    for (let at = field; at < field + FIELD_SIZE - 1; at++) out.buffer[at + shift] = 0x80;
  }
  return fields;
}
