// `wasmtime run` supplies only WASI, and gives arguments and an exit code only to `_start`. Small modules do the rest.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Export, Limits, WasmModule } from '../../read/wasm/module.js';
import { SECTION } from '../../read/wasm/sections.js';
import type { FunctionType } from '../../read/wasm/types.js';
import { assemble } from '../../wasm/wabt.js';
import { type EntryPoint, NO_ARGUMENTS } from '../shared/entry-point.js';
import { type Need, needs, WASI, wasiMemory } from '../shared/imports.js';
import { place } from '../shared/placement.js';

const GUEST = 'redwarf:guest';
/** Wasmtime would itself call these exports of a preloaded module. */
const SPECIAL_NAMES = ['_start', '_initialize'];

/** Every byte is escaped, so that no name can end the string. */
const quoted = (text: string): string => `"${Buffer.from(text).toString('hex').replace(/../g, '\\$&')}"`;
const disguised = (name: string): string => (SPECIAL_NAMES.includes(name) ? name.replace('_', '\x7f') : name);
const zero = (type: string, value = 0): string =>
  type.endsWith('ref')
    ? `(ref.null ${type.slice(0, -3) || 'extern'})`
    : `(${type}.const ${type === 'v128' ? 'i64x2 0 0' : value})`;
const limitsText = ({ min, max, shared, is64 }: Limits): string =>
  `${is64 ? 'i64' : ''} ${min} ${max ?? ''} ${shared ? 'shared' : ''}`;
const signatureText = ({ params, results }: FunctionType): string =>
  `(param ${params.join(' ')}) (result ${results.join(' ')})`.replaceAll('ref', 'externref');

function definition(module: WasmModule, { module: from, name, kind, index, type = '', limits, value }: Need): string {
  const exported = `(export ${quoted(name)})`;
  if (limits) return `(${kind} ${exported} ${limitsText(limits)} ${type})`;
  if (kind === 'tag') return `(tag ${exported} ${signatureText(module.functionTypeAt(module.tags[index]))})`;
  if (kind === 'global')
    return `(global ${exported} ${module.globals[index].mutable ? `(mut ${type})` : type} ${zero(type, value)})`;
  const label = quoted(`the import ${from}.${name}, which this host does not have`);
  return `(func (@name ${label}) ${exported} ${signatureText(module.signature(index))} unreachable)`;
}

/** Where another module finds the guest's memory for WASI, if anywhere. */
function memorySource(module: WasmModule): string | undefined {
  const isIt = ({ kind, index }: Export): boolean => kind === 'memory' && index === wasiMemory(module);
  const [imported, exported] = [module.imports.find(isIt), module.exports.find(isIt)];
  return imported
    ? `${quoted(imported.module)} ${quoted(imported.name)}`
    : exported && `"${GUEST}" ${quoted(exported.name)}`;
}

/** Leaves `argc` and `argv` on the stack. The new pages hold the two sizes, then the pointers, then the text. */
const ARGUMENTS = `
  (local.set $at (i32.shl (memory.grow (i32.const 1)) (i32.const 16)))
  (drop (call $args_sizes_get (local.get $at) (i32.add (local.get $at) (i32.const 4))))
  (local.set $text (i32.add (i32.const 12) (i32.shl (i32.load (local.get $at)) (i32.const 2))))
  (drop (memory.grow (i32.shr_u (i32.add (local.get $text) (i32.load offset=4 (local.get $at))) (i32.const 16))))
  (drop (call $args_get (i32.add (local.get $at) (i32.const 8)) (i32.add (local.get $at) (local.get $text))))
  (i32.load (local.get $at)) (i32.add (local.get $at) (i32.const 8))`;
const KEEP_STATUS: Record<string, string> = { i32: '(local.set $status)', i64: 'i32.wrap_i64 (local.set $status)' };

/** A command that runs the guest. */
function starter(module: WasmModule, { calls, main, takesArgv }: EntryPoint, slots: [number, Export][]): string[] {
  const memory = takesArgv && memorySource(module);
  if (takesArgv && !memory) console.error(`redwarf: ${NO_ARGUMENTS}`);
  const table = slots.length > 0 && module.imports.find(({ kind }) => kind === 'table');
  const call = (item: Export, position: number): string => {
    const { params, results } = module.signature(item.index);
    const args = item === main && memory ? ARGUMENTS : params.map((type) => zero(type)).join(' ');
    return `${args} (call ${position}) ${(item === main && KEEP_STATUS[results.join()]) || 'drop '.repeat(results.length)}`;
  };
  return [
    ...[...calls, ...slots.map(([, item]) => item)].map(
      ({ name, index }) =>
        `(import "${GUEST}" ${quoted(disguised(name))} (func ${signatureText(module.signature(index))}))`,
    ),
    ...['args_sizes_get', 'args_get'].map(
      (name) => `(import "${WASI}" "${name}" (func $${name} (param i32 i32) (result i32)))`,
    ),
    `(import "${WASI}" "proc_exit" (func $proc_exit (param i32)))`,
    table
      ? `(import ${quoted(table.module)} ${quoted(table.name)} (table ${limitsText(module.tables[0])} funcref))`
      : '',
    `(memory (export "memory") ${memory ? `(import ${memory}) ${limitsText(module.memories[wasiMemory(module)])}` : 0})`,
    ...slots.map(
      ([slot], at) => `(elem ${zero(module.tables[0].is64 ? 'i64' : 'i32', slot)} func ${calls.length + at})`,
    ),
    '(func (export "_start") (local $at i32) (local $text i32) (local $status i32)',
    ...calls.map(call),
    '(call $proc_exit (i32.and (local.get $status) (i32.const 255))))',
  ];
}

/** A copy without the special names. Nothing moves. */
function withNamesDisguised(module: WasmModule): Uint8Array {
  const copy = Buffer.from(module.bytes);
  const cursor = module.open(SECTION.export);
  cursor?.vector(() => {
    const name = cursor.name();
    copy.write(disguised(name), cursor.pos - Buffer.byteLength(name));
    cursor.u8();
    cursor.uleb();
  });
  return copy;
}

/** What to run. The last module that there is comes after `preloads` on the command line. */
export interface Linked {
  guest: Uint8Array;
  preloads: string[];
  /** The command that runs the guest, if that is not one itself. */
  starter?: Uint8Array;
}

/** `artifact` is where the compiled guest will be. */
export async function link(module: WasmModule, entry: EntryPoint, artifact: string, scratch: string): Promise<Linked> {
  const text = (fields: Iterable<string>): string => `(module\n${[...fields].join('\n')})\n`;
  const slots = [...(place(module)?.slots ?? [])];
  const startsItself = entry.main?.name === '_start' && entry.calls.length === 1 && slots.length === 0;
  // `-W unknown-imports-trap` covers only the last module.
  const supplied = needs(module).filter(
    ({ kind, module: from }) => kind !== 'function' || (!startsItself && from !== WASI),
  );
  const preloads = [...new Set(supplied.map((need) => need.module))].map((from, position) => {
    const fields = new Set(supplied.filter((need) => need.module === from).map((need) => definition(module, need)));
    const path = join(scratch, `imports-${position}.wat`);
    writeFileSync(path, text(fields));
    return `--preload=${from}=${path}`;
  });
  if (startsItself) return { guest: module.bytes, preloads };
  return {
    guest: withNamesDisguised(module),
    preloads: [...preloads, `--preload=${GUEST}=${artifact}`],
    starter: await assemble(text(starter(module, entry, slots))),
  };
}
