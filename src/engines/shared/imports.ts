// What every engine gives a module that imports more than WASI.
import type { Cursor } from '../../read/cursor.js';
import { InputError } from '../../read/errors.js';
import { InstructionReader, OP } from '../../read/wasm/instructions.js';
import { type Export, type Import, type Limits, WasmModule } from '../../read/wasm/module.js';
import { SECTION } from '../../read/wasm/sections.js';
import { readValueType, type ValueType } from '../../read/wasm/types.js';
import { findExport, place } from './placement.js';

export const WASI = 'wasi_snapshot_preview1';

/** An import, and what it takes to make it. References start as null. */
export interface Need extends Import {
  /** Its type as the import section has it. */
  declaration: Uint8Array;
  /** Of a global or of a table's elements, as the text format spells it. */
  type?: string;
  /** Of a memory or a table, with room for a position-independent module. */
  limits?: Limits;
  /** Of a global. */
  value: number;
}

const REFERENCE_TYPES: Record<number, string> = { 112: 'funcref', 111: 'externref', 110: 'anyref' };
const LIMITS_WITH_A_NUMBER = [1, 8];
const REF_FUNC = 0xd2;
const NAMES_A_FUNCTION: number[] = [OP.call, OP.returnCall, REF_FUNC];

/** Steps over an import's type (core specification, 5.5.5). */
function readDeclaration(cursor: Cursor, { kind }: Import): ValueType | undefined {
  const type = kind === 'table' || kind === 'global' ? readValueType(cursor) : undefined;
  const flags = kind === 'function' ? 0 : cursor.u8();
  if (kind === 'global') return type;
  cursor.uleb();
  for (const flag of LIMITS_WITH_A_NUMBER) if (flags & flag) cursor.uleb();
  return type;
}

export function needs(module: WasmModule): Need[] {
  const placement = place(module);
  const cursor = module.open(SECTION.import);
  const atLeast = (limits: Limits, size = 0): Limits => ({ ...limits, min: Math.max(limits.min, size) });
  const read = (cursor: Cursor, item: Import): Need => {
    for (let names = 2; names > 0; names--) cursor.skip(cursor.uleb());
    const start = cursor.skip(1) + 1;
    const type = readDeclaration(cursor, item);
    const declaration = cursor.bytes.subarray(start, cursor.pos);
    const need: Need = { ...item, declaration, type, value: 0 };
    if (type === 'ref') need.type = REFERENCE_TYPES[declaration[0]] ?? 'externref';
    if (item.kind === 'global') need.value = placement?.addressOf(item) ?? 0;
    if (item.kind === 'memory') need.limits = atLeast(module.memories[item.index], placement?.pages);
    if (item.kind === 'table') need.limits = atLeast(module.tables[item.index], placement?.tableSize);
    return need;
  };
  return cursor?.vector((position) => read(cursor, module.imports[position])) ?? [];
}

/** A shared library imports its own weak functions, so that another library may override them. */
export function ownDefinition(module: WasmModule, { module: from, name, kind }: Import): Export | undefined {
  if (kind !== 'function' || from !== 'env' || !module.custom('dylink.0')) return undefined;
  const own = findExport(module, 'function', name);
  return own && module.body(own.index) ? own : undefined;
}

/**
 * The module with direct calls in place of those imports, so that a debugger sees no frame in between. The linker
 * pads each index to five bytes, so no offset changes and the module's DWARF still fits.
 */
export function withOwnDefinitions(module: WasmModule): WasmModule {
  const own = module.imports.filter(({ kind }) => kind === 'function').map((item) => ownDefinition(module, item));
  if (!own.some(Boolean)) return module;
  const bound = new WasmModule(Uint8Array.from(module.bytes), module.fileOffset);
  for (const body of module.bodies) {
    for (const reader = new InstructionReader(module, body); reader.next(); ) {
      const callee = NAMES_A_FUNCTION.includes(reader.opcode) && own[reader.immediate];
      if (!callee) continue;
      const field = bound.code.subarray(reader.offset + 1, reader.nextOffset);
      if (callee.index >= 128 ** field.length) {
        throw new InputError(`a call to ${callee.name} has no room to be bound: link without --compress-relocations`);
      }
      field.set(field.map((byte, at) => (byte & 0x80) | ((callee.index >>> (7 * at)) & 0x7f)));
    }
  }
  return bound;
}

/** The index of the memory that WASI's pointers refer to. */
export function wasiMemory(module: WasmModule): number {
  return findExport(module, 'memory', 'memory')?.index ?? 0;
}
