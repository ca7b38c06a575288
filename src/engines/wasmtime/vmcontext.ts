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
  { since: 0, header: 88, functionImport: 24, tableImport: 16, globalImport: 8, tagImport: 0 },
];

const SIZE = { pointer: 8, memoryImport: 24, memory: 16, table: 16, global: 16 } as const;
const MEMORIES_FIRST_SINCE = 29;
const ORDER = {
  memoriesFirst: [
    'memoryImports',
    'memoryPointers',
    'memories',
    'functions',
    'tableImports',
    'globalImports',
    'tables',
  ],
  importsFirst: ['functions', 'tableImports', 'memoryImports', 'globalImports', 'tables', 'memoryPointers', 'memories'],
} as const;

type Part = (typeof ORDER.memoriesFirst)[number];

/** Where each array of the module's `VMContext` starts. */
function arrayOffsets(module: WasmModule, version: number): Record<Part | 'globals', number> {
  const layout = LAYOUTS.find(({ since }) => version >= since) as Layout;
  const imported = module.importCounts;
  const defined = module.memories.slice(imported.memory);
  const sizes: Record<Part, number> = {
    memoryImports: imported.memory * SIZE.memoryImport,
    memoryPointers: defined.length * SIZE.pointer,
    memories: defined.filter(({ shared }) => !shared).length * SIZE.memory,
    functions: imported.function * layout.functionImport,
    tableImports: imported.table * layout.tableImport,
    globalImports: imported.global * layout.globalImport + imported.tag * layout.tagImport,
    tables: (module.tables.length - imported.table) * SIZE.table,
  };
  const offsets = { ...sizes };
  let next = layout.header;
  for (const part of version >= MEMORIES_FIRST_SINCE ? ORDER.memoriesFirst : ORDER.importsFirst) {
    offsets[part] = next;
    next += sizes[part];
  }
  return { ...offsets, globals: Math.ceil(next / SIZE.global) * SIZE.global };
}

const field = (offset: number): MapValue => ({ load: 'context', offset });
const behindPointer = (offset: number): MapValue => ({ load: field(offset) });

/** How to reach each memory and global from an instance's `VMContext`. */
export function instanceState(module: WasmModule, version: number): Pick<OffsetMap, 'memories' | 'globals'> {
  const at = arrayOffsets(module, version);
  const imported = module.importCounts;
  const { globalImport } = LAYOUTS.find(({ since }) => version >= since) as Layout;
  let owned = 0;
  const memoryBase = (shared: boolean, index: number): MapValue => {
    if (index < imported.memory) return behindPointer(at.memoryImports + index * SIZE.memoryImport);
    if (shared) return behindPointer(at.memoryPointers + (index - imported.memory) * SIZE.pointer);
    return field(at.memories + owned++ * SIZE.memory);
  };
  const globalCell = (index: number): MapValue =>
    index < imported.global
      ? behindPointer(at.globalImports + index * globalImport)
      : field(at.globals + (index - imported.global) * SIZE.global);
  return {
    memories: module.memories.map(({ shared }, index) => ({ base: memoryBase(shared, index) })),
    globals: module.globals.flatMap(({ type }, index) => (type === 'ref' ? [] : [{ index, at: globalCell(index) }])),
  };
}
