// Where a position-independent module goes when it is the whole program (tool-conventions, DynamicLinking.md).
import { Cursor } from '../../read/cursor.js';
import type { Export, Import, WasmModule } from '../../read/wasm/module.js';

export interface Placement {
  pages: number;
  tableSize: number;
  /** The functions whose addresses the module imports, by the table slot that each is to fill. */
  slots: Map<number, Export>;
  /** The value of an imported global. */
  addressOf(item: Import): number;
}

export const WASM_PAGE_SIZE = 65536;
const MEMORY_INFO = 1;
const STACK_SIZE = 2 ** 20;
/** The first bytes and the first table slot stand for null. */
const [MEMORY_BASE, TABLE_BASE] = [WASM_PAGE_SIZE, 1];

export function findExport(module: WasmModule, kind: Export['kind'], name: string): Export | undefined {
  return module.exports.find((item) => item.kind === kind && item.name === name);
}

export function place(module: WasmModule): Placement | undefined {
  const section = module.custom('dylink.0');
  if (!section) return undefined;
  const cursor = new Cursor(section, 'dylink.0');
  while (cursor.u8() !== MEMORY_INFO) cursor.skip(cursor.uleb());
  const [, dataSize, , ownSlots] = Array.from({ length: 4 }, () => cursor.uleb());
  const stackTop = MEMORY_BASE + WASM_PAGE_SIZE * Math.ceil(dataSize / WASM_PAGE_SIZE) + STACK_SIZE;
  const given = new Map([
    ['__memory_base', MEMORY_BASE],
    ['__table_base', TABLE_BASE],
    ...['__stack_pointer', '__heap_base', '__heap_end'].map((name) => [name, stackTop] as const),
  ]);
  const firstSlot = TABLE_BASE + ownSlots;
  const addressed = module.imports.flatMap(({ module: from, name }) =>
    from === 'GOT.func' && module.importCounts.table > 0 ? (findExport(module, 'function', name) ?? []) : [],
  );
  return {
    pages: stackTop / WASM_PAGE_SIZE,
    tableSize: firstSlot + addressed.length,
    slots: new Map(addressed.map((item, position) => [firstSlot + position, item])),
    addressOf({ module: from, name }) {
      const position = from === 'GOT.func' ? addressed.findIndex((item) => item.name === name) : -1;
      if (position >= 0) return firstSlot + position;
      const variable = from === 'GOT.mem' && findExport(module, 'global', name);
      const offset = variable ? module.globals[variable.index].initial : undefined;
      return given.get(name) ?? (offset?.kind === 'integer' ? MEMORY_BASE + Number(offset.value) : 0);
    },
  };
}
