import { DW_OP } from '../../src/read/dwarf/constants.js';
import { END } from '../../src/read/offsets.js';
import type { WasmModule } from '../../src/read/wasm/module.js';
import { globalNames } from '../../src/read/wat/identifiers.js';
import type { Piece, Slot, WasmExpression } from '../expression/parse.js';

const THREAD_LOCAL: number[] = [DW_OP.GNU_push_tls_address, DW_OP.form_tls_address];
const CONSTANTS: number[] = [DW_OP.const4u, DW_OP.const8u, DW_OP.constu];

/** The memory at a global's value plus an offset. */
function relativeTo(index: number, offset: number, addressSize: number): WasmExpression {
  const slots: Slot[] = [{ kind: 'global', index }];
  const steps = [
    [DW_OP.WASM_location, 0],
    [DW_OP.addr, offset],
    [DW_OP.plus, 0],
  ];
  const operations = steps.map(([code, first]) => ({ code, first, second: 0, start: 0, end: 0 }));
  const shared = { slots, usesFrameBase: false, staticAddress: offset };
  const piece: Piece = { ...shared, kind: 'memory', operations, readsMemory: false, terminator: undefined };
  return { ...shared, pieces: [piece], addressSize, highestLocal: -1, usesStack: false };
}

/** By the offset of a variable that the module both defines and imports: the `GOT.mem` global that has its address. */
function interposable({ imports, exports, globals }: WasmModule): Map<number, number> {
  const entries = imports.filter(({ module, kind }) => module === 'GOT.mem' && kind === 'global');
  const byName = new Map(entries.map(({ name, index }) => [name, index]));
  const byOffset = new Map<number, number>();
  for (const { name, kind, index } of exports) {
    const [entry, initial] = [byName.get(name), kind === 'global' ? globals[index]?.initial : undefined];
    if (entry !== undefined && initial?.kind === 'integer') byOffset.set(Number(initial.value), entry);
  }
  return byOffset;
}

/** Finds the storage that the code uses for a static, where the DWARF's address is not that. */
export class StaticAddresses {
  private readonly gotEntries: Map<number, number>;
  private readonly memoryBase: number | undefined;
  private cachedThreadBase: number | undefined = undefined;

  constructor(private readonly module: WasmModule) {
    this.gotEntries = interposable(module);
    this.memoryBase = module.imports.find(({ kind, name }) => kind === 'global' && name === '__memory_base')?.index;
  }

  correct(expression: WasmExpression): WasmExpression {
    const { pieces, slots, staticAddress, addressSize } = expression;
    const { kind, operations } = pieces[0];
    if (pieces.length > 1) return expression;
    // Up to version 14, LLVM describes a thread-local as on other targets. Debian's wasi-libc has such an `errno`.
    if (operations.length === 2 && THREAD_LOCAL.includes(operations[1].code) && CONSTANTS.includes(operations[0].code))
      return this.threadBase < 0 ? expression : relativeTo(this.threadBase, operations[0].first, addressSize);
    // The loader may bind a shared library's variable to another module's, and then the library's own copy lies unused.
    const isOwnCopy =
      kind === 'memory' && operations.length === 3 && slots[0]?.kind === 'global' && slots[0].index === this.memoryBase;
    const entry = isOwnCopy && staticAddress !== undefined ? this.gotEntries.get(staticAddress) : undefined;
    return entry === undefined ? expression : relativeTo(entry, 0, addressSize);
  }

  /** Without threads, the linker makes thread-locals plain data. -1 if the global cannot be told. */
  private get threadBase(): number {
    this.cachedThreadBase ??= this.module.memories[0]?.shared ? globalNames(this.module).indexOf('__tls_base') : END;
    return this.cachedThreadBase;
  }
}
