import type { Import, Limits, WasmModule } from '../../../read/wasm/module.js';
import { HAS_FINAL_MEMORY64 } from '../layout.js';
import { callIfExported } from './entry.js';
import { type Placement, place } from './placement.js';

type Functions = Record<string, Record<string, unknown> | undefined>;

/** Thrown through the guest when it calls an import that the host lacks. */
export class MissingImport extends Error {}

/** V8 has changed how it spells the limits of a 64-bit memory: `index` with numbers, then `address` with BigInts. */
function descriptor({ min, max, shared, is64 }: Limits, needed: number): WebAssembly.MemoryDescriptor {
  const count = is64 && HAS_FINAL_MEMORY64 ? BigInt : Number;
  const limits = { initial: count(Math.max(min, needed)), maximum: max === undefined ? undefined : count(max), shared };
  return { ...limits, ...(is64 && { index: 'i64', address: 'i64' }) } as WebAssembly.MemoryDescriptor;
}

/** Supplies every import: the given functions, new memories, tables and globals, and stubs for other functions. */
export class Linker {
  readonly imports: Record<string, Record<string, unknown>> = Object.create(null);
  readonly memories: WebAssembly.Memory[];
  private readonly placement?: Placement;
  private table?: WebAssembly.Table;

  constructor(
    private readonly module: WasmModule,
    private readonly functions: Functions,
    /** The memories that another thread's instance imported. */
    memories: WebAssembly.Memory[] = [],
  ) {
    this.memories = memories;
    this.placement = place(module);
    for (const item of module.imports) {
      this.imports[item.module] ??= Object.create(null);
      this.imports[item.module][item.name] = this.supply(item);
    }
  }

  /** Fills in the addresses that a position-independent module imports from itself. */
  relocate(exports: WebAssembly.Exports): void {
    if (!this.placement) return;
    for (const { module, name, kind, index } of this.module.imports) {
      if (kind !== 'global' || !module.startsWith('GOT.')) continue;
      const address = this.addressOf(exports[name] ?? this.imports.env?.[name], name, this.placement);
      (this.imports[module][name] as WebAssembly.Global).value = this.asValueOf(index, address);
    }
    callIfExported(exports, '__wasm_apply_data_relocs');
  }

  private addressOf(symbol: unknown, name: string, placement: Placement): number {
    if (name === '__heap_base') return placement.__stack_pointer;
    if (symbol instanceof WebAssembly.Global) return placement.__memory_base + Number(symbol.value);
    const isExported = this.module.exports.some((item) => item.name === name);
    return isExported && this.table ? this.table.grow(1, symbol) : 0;
  }

  private asValueOf(global: number, value: number): number | bigint {
    return this.module.globals[global].type === 'i64' ? BigInt(value) : value;
  }

  private supply({ module: from, name, kind, index }: Import): unknown {
    const { module, placement } = this;
    switch (kind) {
      case 'function':
        return this.functions[from]?.[name] ?? stub(`${from}.${name}`);
      case 'memory':
        this.memories[index] ??= new WebAssembly.Memory(descriptor(module.memories[index], placement?.pages ?? 0));
        return this.memories[index];
      case 'table':
        this.table = new WebAssembly.Table({
          ...descriptor(module.tables[index], placement?.tableSize ?? 0),
          element: 'anyfunc',
        });
        return this.table;
      case 'global': {
        const { type, mutable } = module.globals[index];
        if (type === 'ref') return new WebAssembly.Global({ value: 'externref', mutable });
        const value = this.asValueOf(index, Number(placement?.[name as keyof Placement]) || 0);
        return new WebAssembly.Global({ value: type as 'i32', mutable }, value as number);
      }
      case 'tag': {
        const { params } = module.functionTypeAt(module.tags[index]);
        return new WebAssembly.Tag({ parameters: params.map((type) => (type === 'ref' ? 'externref' : type)) });
      }
    }
  }
}

function stub(name: string): () => never {
  return () => {
    throw new MissingImport(`the program called the import ${name}, which this host does not have`);
  };
}
