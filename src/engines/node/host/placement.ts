import { Cursor } from '../../../read/cursor.js';
import type { WasmModule } from '../../../read/wasm/module.js';

/** Where a position-independent module goes. The first bytes and the first table entry stand for null. */
export interface Placement {
  __memory_base: number;
  __table_base: number;
  __stack_pointer: number;
  tableSize: number;
  pages: number;
}

export const WASM_PAGE_SIZE = 65536;
const MEMORY_INFO = 1;
const STACK_SIZE = 2 ** 20;

export function place(module: WasmModule): Placement | undefined {
  const section = module.custom('dylink.0');
  if (!section) return undefined;
  const cursor = new Cursor(section, 'dylink.0');
  while (cursor.u8() !== MEMORY_INFO) cursor.skip(cursor.uleb());
  const [, dataSize, , tableSize] = Array.from({ length: 4 }, () => cursor.uleb());
  const dataEnd = WASM_PAGE_SIZE * (1 + Math.ceil(dataSize / WASM_PAGE_SIZE));
  return {
    __memory_base: WASM_PAGE_SIZE,
    __table_base: 1,
    __stack_pointer: dataEnd + STACK_SIZE,
    tableSize: 1 + tableSize,
    pages: (dataEnd + STACK_SIZE) / WASM_PAGE_SIZE,
  };
}
