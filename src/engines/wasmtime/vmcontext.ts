import type { MapValue, OffsetMap } from '../../map/types.js';
import type { WasmModule } from '../../read/wasm/module.js';

/** Sizes in bytes of the parts of a `VMContext` that have changed between versions. */
interface Layout {
  since: number;
  header: number;
  functionImport: number;
  tableImport: number;
  globalImport: number;
  tagImport: number;
}

const LAYOUTS: Layout[] = [
  { since: 45, header: 48, functionImport: 32, tableImport: 24, globalImport: 24, tagImport: 24 },
  { since: 35, header: 48, functionImport: 24, tableImport: 24, globalImport: 24, tagImport: 24 },
  { since: 34, header: 56, functionImport: 24, tableImport: 24, globalImport: 24, tagImport: 24 },
  { since: 33, header: 56, functionImport: 24, tableImport: 16, globalImport: 8, tagImport: 8 },
  { since: 32, header: 72, functionImport: 24, tableImport: 16, globalImport: 8, tagImport: 8 },
  { since: 31, header: 80, functionImport: 24, tableImport: 16, globalImport: 8, tagImport: 8 },
  { since: 30, header: 72, functionImport: 24, tableImport: 16, globalImport: 8, tagImport: 0 },
  { since: 29, header: 88, functionImport: 24, tableImport: 16, globalImport: 8, tagImport: 0 },
];

const SIZE = { pointer: 8, memoryImport: 24, memory: 16, table: 16, global: 16 } as const;

/** Where each array of the module's `VMContext` starts. */
function arrayOffsets({ importCounts: imported, memories, tables }: WasmModule, layout: Layout) {
  const defined = memories.slice(imported.memory);
  const memoryImports = layout.header;
  const memoryPointers = memoryImports + imported.memory * SIZE.memoryImport;
  const ownedMemories = memoryPointers + defined.length * SIZE.pointer;
  const functionImports = ownedMemories + defined.filter(({ shared }) => !shared).length * SIZE.memory;
  const globalImports =
    functionImports + imported.function * layout.functionImport + imported.table * layout.tableImport;
  const ownTables = globalImports + imported.global * layout.globalImport + imported.tag * layout.tagImport;
  const end = ownTables + (tables.length - imported.table) * SIZE.table;
  const globals = Math.ceil(end / SIZE.global) * SIZE.global;
  return { memoryImports, memoryPointers, ownedMemories, globalImports, globals };
}

const field = (offset: number): MapValue => ({ load: 'context', offset });
const behindPointer = (offset: number): MapValue => ({ load: field(offset) });

/** How to reach each memory and global from an instance's `VMContext`. */
export function instanceState(module: WasmModule, version: number): Pick<OffsetMap, 'memories' | 'globals'> {
  const layout = LAYOUTS.find(({ since }) => version >= since) as Layout;
  const at = arrayOffsets(module, layout);
  const imported = module.importCounts;
  let owned = 0;
  const memoryBase = (shared: boolean, index: number): MapValue => {
    if (index < imported.memory) return behindPointer(at.memoryImports + index * SIZE.memoryImport);
    if (shared) return behindPointer(at.memoryPointers + (index - imported.memory) * SIZE.pointer);
    return field(at.ownedMemories + owned++ * SIZE.memory);
  };
  const globalCell = (index: number): MapValue =>
    index < imported.global
      ? behindPointer(at.globalImports + index * layout.globalImport)
      : field(at.globals + (index - imported.global) * SIZE.global);
  return {
    memories: module.memories.map(({ shared }, index) => ({ base: memoryBase(shared, index) })),
    globals: module.globals.flatMap(({ type }, index) => (type === 'ref' ? [] : [{ index, at: globalCell(index) }])),
  };
}
