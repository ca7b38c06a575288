import type { MapValue, OffsetMap } from '../../map/types.js';
import type { WasmModule } from '../../read/wasm/module.js';
import { VALUE_SIZE } from '../../read/wasm/types.js';
import { alignUp } from './processor.js';

/** What differs between V8 versions. Offsets count from a tagged pointer, as V8's own code has them. */
export interface Layout {
  /** Fields of the object that Liftoff's frames point at. */
  memoryStart: number;
  memoryBases?: number;
  globalsStart: number;
  importedGlobals: number;
  /** The field of a `WebAssembly.Instance` that holds that object, where they are not the same. */
  instanceData?: number;
  /** How many of the first runtime stubs throw traps. */
  trapStubs: number;
}

/** Node 20, 22, 24 and 26. Each row was read from `--print-wasm-code` and then tried in the debuggers. */
const LAYOUTS: Record<string, Layout | undefined> = {
  '11.3': {
    ...{ memoryStart: 0x3f, globalsStart: 0x6f, importedGlobals: 0x27 },
    trapStubs: 17,
  },
  '12.4': {
    ...{ memoryStart: 0x27, memoryBases: 0x7f, globalsStart: 0x3f, importedGlobals: 0x17, instanceData: 0x17 },
    trapStubs: 17,
  },
  '13.6': {
    ...{ memoryStart: 0x1f, memoryBases: 0x77, globalsStart: 0x2f, importedGlobals: 0x17, instanceData: 0x17 },
    trapStubs: 17,
  },
  '14.6': {
    ...{ memoryStart: 0x1f, memoryBases: 0x4f, globalsStart: 0x2f, importedGlobals: 0x17, instanceData: 0x17 },
    trapStubs: 19,
  },
};

const v8Version = process.versions.v8.split('.', 2).join('.');

/** Absent on a V8 that has not been checked. */
export const layout: Layout | undefined = LAYOUTS[v8Version];

export const UNCHECKED_V8 =
  `the frames of V8 ${v8Version} (Node ${process.versions.node}) have not been checked, so there are lines and ` +
  'backtraces, but no variables and no stops at traps; use Node 20, 22, 24 or 26';

const FIRST_ELEMENT = 0xf;

const field = (offset: number): MapValue => ({ load: 'context', offset });

export function memoryPlaces(module: WasmModule, { memoryStart, memoryBases }: Layout): OffsetMap['memories'] {
  return module.memories.map((_, index) => {
    if (index === 0) return { base: field(memoryStart) };
    return memoryBases ? { base: { load: field(memoryBases), offset: FIRST_ELEMENT + 16 * index } } : null;
  });
}

/** A mutable import is reached through its address; other numbers lie in one block, each aligned to its size. */
export function globalPlaces(module: WasmModule, { globalsStart, importedGlobals }: Layout): OffsetMap['globals'] {
  let imports = 0;
  let used = 0;
  return module.globals.flatMap(({ type, mutable }, index) => {
    const shared = mutable && index < module.importCounts.global;
    const pointer = shared && { load: field(importedGlobals), offset: FIRST_ELEMENT + 8 * imports++ };
    if (type === 'ref') return [];
    if (pointer) return { index, at: { load: pointer } };
    const offset = alignUp(used, VALUE_SIZE[type]);
    used = offset + VALUE_SIZE[type];
    return { index, at: { load: field(globalsStart), offset } };
  });
}
