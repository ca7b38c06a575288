import { OP } from '../../../read/wasm/instructions.js';
import type { WasmModule } from '../../../read/wasm/module.js';
import { SECTION } from '../../../read/wasm/sections.js';
import { HAS_FINAL_MEMORY64 } from './features.js';

const IS_64 = 4;

/** LLVM gives every 64-bit module a 64-bit table, which V8 took up only some time after 64-bit memories. */
export function needsNarrowTable({ tables, importCounts }: WasmModule): boolean {
  return !HAS_FINAL_MEMORY64 && importCounts.table === 0 && tables.length === 1 && tables[0].is64;
}

/** The table and its segments, as `wasm-ld` writes them, with 32-bit indices. */
export function narrowTable(module: WasmModule): [number, Uint8Array][] {
  const edits: [number, Uint8Array][] = [];
  for (const id of [SECTION.table, SECTION.element]) {
    const cursor = module.open(id);
    if (!cursor) continue;
    const start = cursor.pos;
    const bytes = Uint8Array.from(cursor.bytes.subarray(start, cursor.end));
    cursor.uleb();
    // After the table's element type come its flags; after a segment's kind comes its offset.
    const next = cursor.skip(1) + 1 - start;
    if (id === SECTION.table) bytes[next] &= ~IS_64;
    else if (bytes[next] === OP.i64Const) bytes[next] = OP.i32Const;
    edits.push([id, bytes]);
  }
  return edits;
}
