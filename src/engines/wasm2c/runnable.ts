import { readFileSync } from 'node:fs';
import { ByteWriter } from '../../../writer/bytes.js';
import { InputError } from '../../read/errors.js';
import type { Import, WasmModule } from '../../read/wasm/module.js';
import { OP } from '../../read/wasm/opcodes.js';
import { SECTION } from '../../read/wasm/sections.js';
import type { FunctionType } from '../../read/wasm/types.js';
import { editModule, writeSized } from '../../wasm/edit-module.js';
import type { EntryPoint } from '../shared/entry-point.js';
import { needs, ownDefinition, WASI, wasiMemory } from '../shared/imports.js';
import { place } from '../shared/placement.js';
import { hostFile } from './toolchain.js';

const KIND = { function: 0, table: 1, memory: 2, global: 3, tag: 4 } as const;
const LIMITS = { hasMax: 1, is64: 4 } as const;

const writeName = (out: ByteWriter, name: string): ByteWriter => writeSized(out, Buffer.from(name));
const typeText = ({ params, results }: Pick<FunctionType, 'params' | 'results'>): string =>
  `(${params}) -> (${results})`;

/** The types of the host's functions, by name. */
function hostFunctions(): Map<string, string> {
  const prototypes = readFileSync(hostFile('wasi.h'), 'utf8').matchAll(/^(u32|void) wasi_(\w+)\((u\d\d .*|void)\);/gm);
  const types = (text: string) => (text.match(/(?<=\bu)\d\d\b/g) ?? []).map((bits) => (bits === '32' ? 'i32' : 'i64'));
  return new Map(
    Array.from(prototypes, ([, result, name, params]) => [
      name,
      typeText({ params: types(params), results: types(result) }),
    ]),
  );
}

function checkImports(module: WasmModule): void {
  const offered = hostFunctions();
  const complaint = (item: Import): string[] => {
    const { module: from, name, kind, index } = item;
    if ((kind !== 'function' && kind !== 'tag') || ownDefinition(module, item)) return [];
    const expected = from === WASI && kind === 'function' ? offered.get(name) : undefined;
    if (expected && expected === typeText(module.signature(index))) return [];
    const text = JSON.stringify(`${from}.${name}`);
    return [expected ? `${text} with the type ${typeText(module.signature(index))}` : text];
  };
  const lacking = module.imports.flatMap(complaint);
  if (lacking.length === 0) return;
  throw new InputError(
    `the wasm2c engine offers only WASI preview 1, and lacks the import ${lacking.join(', ')}. ` +
      'Link the module with a host of your own, and use redwarf attach',
  );
}

/** The name by which the glue knows an import. */
export const importName = ({ module: from, name, kind, index }: Import): string =>
  from === WASI && kind === 'function' ? name : `${kind}${index}`;

function exportSection(module: WasmModule, { calls }: EntryPoint): Uint8Array {
  const items = calls.map(({ index }, position) => ({ name: `call${position}`, kind: +KIND.function, index }));
  if (module.memories.length > 0) items.push({ name: 'memory', kind: KIND.memory, index: wasiMemory(module) });
  const out = new ByteWriter().uleb(items.length);
  for (const { name, kind, index } of items) writeName(out, name).u8(kind).uleb(index);
  return out.view();
}

function importSection(module: WasmModule): Uint8Array {
  const imports = needs(module).filter(({ kind }) => kind !== 'memory');
  const out = new ByteWriter().uleb(imports.length);
  for (const need of imports)
    writeName(writeName(out, WASI), importName(need)).u8(KIND[need.kind]).bytes(need.declaration);
  return out.view();
}

function memorySection(module: WasmModule): Uint8Array {
  const { memories } = module;
  const pages = place(module)?.pages ?? 0;
  const out = new ByteWriter().uleb(memories.length);
  for (const { min, max, is64 } of memories) {
    out.u8((max === undefined ? 0 : LIMITS.hasMax) | (is64 ? LIMITS.is64 : 0)).uleb(Math.max(min, pages));
    if (max !== undefined) out.uleb(max);
  }
  return out.view();
}

/** With a segment for each table slot that a position-independent module has imported the number of. */
function elementSection(module: WasmModule): Uint8Array {
  const slots = [...(place(module)?.slots ?? [])];
  const old = module.open(SECTION.element);
  const out = new ByteWriter().uleb((old?.uleb() ?? 0) + slots.length);
  if (old) out.copy(old.bytes, old.pos, old.end);
  for (const [slot, { index }] of slots) out.u8(0).u8(OP.i32Const).sleb(slot).u8(OP.end).uleb(1).uleb(index);
  return out.view();
}

/**
 * The module as our host needs it, with the same code. It owns its memories, and its imports and exports have names of
 * ours: wasm2c copies a module's names into C comments as they are.
 */
export function runnable(module: WasmModule, entry: EntryPoint): Uint8Array {
  checkImports(module);
  const edits = [
    [SECTION.import, importSection(module)],
    [SECTION.memory, memorySection(module)],
    [SECTION.export, exportSection(module, entry)],
    [SECTION.element, elementSection(module)],
  ] as const;
  return editModule(module, new Map(edits));
}
