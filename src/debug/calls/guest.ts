import { describeModule } from '../../../transform/describe.js';
import { type Resolve, type Signature, withinUnit } from '../../../transform/source/c-abi.js';
import { linkageName, symbolName } from '../../../transform/source/names.js';
import { Program } from '../../../transform/source/program.js';
import { isAggregateTag, underlying } from '../../../transform/source/types.js';
import { stackPointerIndex } from '../../engines/shared/stack-pointer.js';
import { Cursor } from '../../read/cursor.js';
import { DW_AT, DW_OP, DW_TAG } from '../../read/dwarf/constants.js';
import type { Entry } from '../../read/dwarf/entry.js';
import type { WasmModule } from '../../read/wasm/module.js';
import { initialTable } from '../../read/wasm/table.js';
import { cacheKey } from '../../system/cache.js';
import { ConsultedFiles } from '../../system/consulted-files.js';
import { type FileSearch, fileResolver } from '../../system/file-resolver.js';
import { checkedSignature } from './signatures.js';

const AGGREGATES = [DW_TAG.structure_type, DW_TAG.class_type, DW_TAG.union_type];

/** With the namespaces and classes around it. */
export function qualifiedName(entry: Entry): string {
  const { parent, name = '(anonymous namespace)' } = entry.holderOf(DW_AT.name) ?? entry;
  const isScope = parent && (parent.tag === DW_TAG.namespace || isAggregateTag(parent.tag));
  return isScope ? `${qualifiedName(parent)}::${name}` : name;
}

/** What the session knows of a module. Each part is read when something first asks for it. */
export class Guest {
  private readonly files: ConsultedFiles;
  private cachedProgram?: Program;
  private cachedStackPointer?: [number | undefined];
  private cachedTable?: Map<number, number>;
  private readonly signatures = new Map<number, Signature>();

  constructor(
    readonly module: WasmModule,
    private readonly search: FileSearch = {},
  ) {
    this.files = new ConsultedFiles(fileResolver(search));
  }

  get program(): Program {
    this.cachedProgram ??= new Program(this.module, describeModule(this.module, { resolve: this.files.resolve }));
    return this.cachedProgram;
  }

  /** By slot, the function that a pointer with that value stands for. */
  get table(): Map<number, number> {
    this.cachedTable ??= initialTable(this.module);
    return this.cachedTable;
  }

  /** The index of that global, if the module has a stack in linear memory. */
  get stackPointer(): number | undefined {
    this.cachedStackPointer ??= [stackPointerIndex(this.module)];
    return this.cachedStackPointer[0];
  }

  get pointerSize(): number {
    return this.module.memories[0]?.is64 ? 8 : 4;
  }

  /** For what a session may need before its first stop, where reading the DWARF again would show. */
  remembered<T>(name: string, compute: (guest: Guest) => T): T {
    const key = cacheKey(name, this.module.bytes, this.search);
    const kept = this.files.read<T>(key);
    const value = kept ?? compute(this);
    if (!kept) this.files.write(key, value);
    return value;
  }

  slotOf(index: number): number | undefined {
    return [...this.table].find(([, entry]) => entry === index)?.[0];
  }

  nameOf(index: number): string {
    const subprogram = this.program.describeFunction(index)?.subprogram;
    return subprogram?.name ? qualifiedName(subprogram) : this.module.functionName(index);
  }

  isDescribed(index: number): boolean {
    return this.program.describeFunction(index)?.subprogram !== undefined;
  }

  functionNamed(symbol: string): number | undefined {
    return this.module.bodies.find(({ index }) => symbolName(this.program, index) === symbol)?.index;
  }

  signature(index: number): Signature {
    const signature = this.signatures.get(index) ?? checkedSignature(this, index);
    this.signatures.set(index, signature);
    return signature;
  }

  /** How many arguments a call spells out, before any variable ones. */
  explicitParameters(index: number): number {
    const isMethod = this.program.describeFunction(index)?.subprogram?.holderOf(DW_AT.object_pointer);
    return this.signature(index).parameters.length - (isMethod ? 1 : 0);
  }

  /** The position of a method in its class's virtual table, if it has one. */
  virtualSlot(symbol: string): number | undefined {
    for (const method of this.entriesTagged([DW_TAG.subprogram])) {
      const location = method.has(DW_AT.vtable_elem_location) && method.block(DW_AT.vtable_elem_location);
      if (location && location[0] === DW_OP.constu && linkageName(method) === symbol)
        return new Cursor(location, 'DW_AT_vtable_elem_location', 1).uleb();
    }
    return undefined;
  }

  *entriesTagged(wanted: number[]): Generator<Entry> {
    for (const unit of this.program.units) {
      const { count, tags } = unit.entries;
      for (let index = 0; index < count; index++) if (wanted.includes(tags[index])) yield unit.entry(index);
    }
  }

  /** Clang describes a class only in the unit that has its constructor or virtual table. */
  readonly resolve: Resolve = (declared) => {
    const type = underlying(declared);
    if (!type || withinUnit(type)) return type;
    const [name, whole] = [type.name, qualifiedName(type)];
    for (const other of this.entriesTagged(AGGREGATES))
      if (other.name === name && !other.has(DW_AT.declaration) && qualifiedName(other) === whole) return other;
    return undefined;
  };
}
