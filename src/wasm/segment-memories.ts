import { ByteWriter } from '../../writer/bytes.js';
import { readConstant } from '../read/wasm/constant.js';
import { WasmModule } from '../read/wasm/module.js';
import { SECTION } from '../read/wasm/sections.js';
import { editModule } from './edit-module.js';

const SEGMENT = { passive: 1, namesMemory: 2 } as const;

/**
 * wabt's JavaScript build says that a data segment names its memory, and then leaves the index out. This puts it in,
 * from the text that wabt prints for the same module.
 */
export function withSegmentMemories(bytes: Uint8Array, print: () => string): Uint8Array {
  const module = new WasmModule(bytes);
  const cursor = module.open(SECTION.data);
  if (!cursor || module.memories.length < 2) return bytes;
  const memories = print().matchAll(/^ {2}\(data \S+ \(memory (\d+)\)/gm);
  const out = new ByteWriter().uleb(cursor.uleb());
  while (!cursor.done) {
    const kind = cursor.uleb();
    out.uleb(kind);
    if (kind === SEGMENT.namesMemory) out.uleb(Number(memories.next().value?.[1]));
    const start = cursor.pos;
    if (kind !== SEGMENT.passive) readConstant(cursor);
    cursor.skip(cursor.uleb());
    out.copy(cursor.bytes, start, cursor.pos);
  }
  return editModule(module, new Map([[SECTION.data, out.view()]]));
}
