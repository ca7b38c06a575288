import type { Limits, WasmModule } from '../../../read/wasm/module.js';
import { type Need, needs } from '../imports.js';
import { place } from '../placement.js';
import { HAS_FINAL_MEMORY64 } from './features.js';

type Functions = Record<string, Record<string, unknown> | undefined>;

/** Of wasi-threads. */
export const SPAWN_IMPORT = 'thread-spawn';

/** Thrown through the guest when it calls an import that the host lacks. */
export class MissingImport extends Error {}

/** V8 has changed how it spells the limits of a 64-bit memory: `index` with numbers, then `address` with BigInts. */
function descriptor({ min, max, shared, is64 }: Limits): WebAssembly.MemoryDescriptor {
  const count = is64 && HAS_FINAL_MEMORY64 ? BigInt : Number;
  const limits = { initial: count(min), maximum: max === undefined ? undefined : count(max), shared };
  return { ...limits, ...(is64 && { index: 'i64', address: 'i64' }) } as WebAssembly.MemoryDescriptor;
}

/** Supplies every import: the given functions, new memories, tables and globals, and stubs for other functions. */
export class Linker {
  readonly imports: Record<string, Record<string, unknown>> = Object.create(null);
  private readonly tables: WebAssembly.Table[] = [];

  constructor(
    private readonly module: WasmModule,
    private readonly functions: Functions,
    /** The memories that another thread's instance imported. Those that are made here are added. */
    private readonly memories: WebAssembly.Memory[],
  ) {
    for (const need of needs(module)) {
      this.imports[need.module] ??= Object.create(null);
      this.imports[need.module][need.name] = this.supply(need);
    }
  }

  /** Fills the table slots whose numbers a position-independent module has imported. */
  fillSlots(exports: WebAssembly.Exports): void {
    const asIndex = HAS_FINAL_MEMORY64 && this.module.tables[0]?.is64 ? BigInt : Number;
    for (const [slot, { name }] of place(this.module)?.slots ?? [])
      this.tables[0].set(asIndex(slot) as number, exports[name]);
  }

  private supply({ module: from, name, kind, index, type, limits, value }: Need): unknown {
    const { module } = this;
    const spelled = type === 'funcref' ? 'anyfunc' : type;
    switch (kind) {
      case 'function':
        return this.functions[from]?.[name] ?? stub(`${from}.${name}`);
      case 'memory':
        this.memories[index] ??= new WebAssembly.Memory(descriptor(limits as Limits));
        return this.memories[index];
      case 'table':
        this.tables[index] = new WebAssembly.Table(
          { ...descriptor(limits as Limits), element: spelled as 'anyfunc' },
          null,
        );
        return this.tables[index];
      case 'global': {
        const initial = type?.endsWith('ref') ? null : type === 'i64' ? BigInt(value) : value;
        return new WebAssembly.Global(
          { value: spelled as 'i32', mutable: module.globals[index].mutable },
          initial as number,
        );
      }
      case 'tag': {
        const { params } = module.functionTypeAt(module.tags[index]);
        return new WebAssembly.Tag({ parameters: params.map((param) => (param === 'ref' ? 'externref' : param)) });
      }
    }
  }
}

function stub(name: string): () => never {
  return () => {
    throw new MissingImport(`the program called the import ${name}, which this host does not have`);
  };
}
