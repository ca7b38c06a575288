import { readFileSync } from 'node:fs';
import { ByteWriter } from '../../../writer/bytes.js';
import { InputError } from '../../read/errors.js';
import type { Import, WasmModule } from '../../read/wasm/module.js';
import { SECTION } from '../../read/wasm/sections.js';
import type { FunctionType } from '../../read/wasm/types.js';
import { editModule, writeSized } from '../../wasm/edit-module.js';
import { hostFile } from './toolchain.js';

const WASI = 'wasi_snapshot_preview1';
const KIND = { function: 0, memory: 2 } as const;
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
  const complaint = ({ module: from, name, kind, index }: Import): string[] => {
    const expected = from === WASI && kind === 'function' ? offered.get(name) : undefined;
    if (kind === 'memory' || (expected && expected === typeText(module.signature(index)))) return [];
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

/** The functions that the host calls, by the names that it knows them by. */
export function entryPoints(module: WasmModule): Map<'initialize' | 'entry', number> {
  const exported = (name: string): number | undefined =>
    module.exports.find((item) => item.kind === 'function' && item.name === name)?.index;
  const start = exported('_start');
  const entry = start ?? exported('main') ?? exported('__main_argc_argv');
  if (entry === undefined)
    throw new InputError('the module exports neither _start nor main, so there is nothing to run');
  const initialize = start === undefined ? (exported('_initialize') ?? exported('__wasm_call_ctors')) : undefined;
  return new Map([...(initialize === undefined ? [] : [['initialize', initialize] as const]), ['entry', entry]]);
}

function exportSection(module: WasmModule): Uint8Array {
  const items = Array.from(entryPoints(module), ([name, index]) => ({ name: `${name}`, kind: +KIND.function, index }));
  const memory = module.exports.find(({ kind, name }) => kind === 'memory' && name === 'memory')?.index ?? 0;
  if (module.memories.length > 0) items.push({ name: 'memory', kind: KIND.memory, index: memory });
  const out = new ByteWriter().uleb(items.length);
  for (const { name, kind, index } of items) writeName(out, name).u8(kind).uleb(index);
  return out.view();
}

function importSection(module: WasmModule): Uint8Array {
  const functions = module.imports.filter(({ kind }) => kind === 'function');
  const out = new ByteWriter().uleb(functions.length);
  for (const { name, index } of functions)
    writeName(writeName(out, WASI), name).u8(KIND.function).uleb(module.functionTypes[index]);
  return out.view();
}

function memorySection({ memories }: WasmModule): Uint8Array {
  const out = new ByteWriter().uleb(memories.length);
  for (const { min, max, is64 } of memories) {
    out.u8((max === undefined ? 0 : LIMITS.hasMax) | (is64 ? LIMITS.is64 : 0)).uleb(min);
    if (max !== undefined) out.uleb(max);
  }
  return out.view();
}

/**
 * The module as our host needs it, with the same code. It owns its memories, and its exports have names of ours:
 * wasm2c copies a module's names into C comments as they are.
 */
export function runnable(module: WasmModule): Uint8Array {
  checkImports(module);
  const edits = [
    [SECTION.import, importSection(module)],
    [SECTION.memory, memorySection(module)],
    [SECTION.export, exportSection(module)],
  ] as const;
  return editModule(module, new Map(edits));
}
