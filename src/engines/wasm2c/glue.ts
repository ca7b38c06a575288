import { basename } from 'node:path';
import type { WasmModule } from '../../read/wasm/module.js';
import type { LaunchRequest } from '../engine.js';
import type { EntryPoint } from '../shared/entry-point.js';
import { type Need, needs, WASI } from '../shared/imports.js';
import { gateSource } from './calls.js';
import { importName } from './runnable.js';

export const INSTANCE = 'guest_instance';

/** A comment with the Wasm name, and then the prototype. The first parameter is an instance. */
const DECLARATION = /^\/\* (import|export): .*'(\w+)' \*\/\n(.*?) (\w+)\([^,)]*((?:, \w+)*)\);$/gm;

interface Prototype {
  result: string;
  name: string;
  parameters: string[];
}

function prototypes(header: string, wanted: 'import' | 'export'): Map<string, Prototype> {
  const found = [...header.matchAll(DECLARATION)].filter(([, kind]) => kind === wanted);
  return new Map(
    found.map(([, , key, result, name, list]) => [key, { result, name, parameters: list.split(', ').slice(1) }]),
  );
}

/** Every byte is escaped, so that no text can end the literal. */
function literal(text: string): string {
  return `"${Array.from(Buffer.from(text), (byte) => `\\${byte.toString(8).padStart(3, '0')}`).join('')}"`;
}

function list(name: string, texts: string[]): string {
  return `const char *const ${name}[] = {${[...texts.map(literal), 'NULL'].join(', ')}};`;
}

function forward(
  { module: from, name: wasiName }: Need,
  { result, name, parameters }: Prototype,
  hostType: string,
): string {
  const formal = parameters.map((type, i) => `, ${type} p${i}`).join('');
  const call = `${result === 'void' ? '' : 'return '}wasi_${wasiName}(${parameters.map((_, i) => `p${i}`).join(', ')});`;
  // Any other is the module's own function, and no call goes through the import.
  return `${result} ${name}(${hostType} host${formal}) { ${from === WASI ? call : '__builtin_trap();'} }`;
}

/** wasm2c asks the host for a pointer to each imported global or table, by the name of the instance's member. */
function storage(need: Need, header: string, hostType: string): string {
  const [, type, name] = new RegExp(`'${importName(need)}' \\*/\\n +(\\w+) ?\\* ?(\\w+);`).exec(header) ?? [];
  const { limits, value } = need;
  const setUp = limits
    ? `wasm_rt_allocate_${need.type}_table(&it, ${limits.min}, ${limits.max ?? 'UINT32_MAX'});`
    : value
      ? `it = ${value};`
      : '';
  return `${type} *${name}(${hostType} host) { static ${type} it; ${setUp} return &it; }`;
}

function call({ name, parameters }: Prototype, args: string[] = parameters.map(() => '0')): string {
  return `${name}(${[`&${INSTANCE}`, ...args].join(', ')})`;
}

/** The C that joins the WASI host to one module. The names are read from wasm2c's header, as versions differ. */
export function glue(
  header: string,
  module: WasmModule,
  entry: EntryPoint,
  { modulePath, env, dirs }: LaunchRequest,
): string {
  const [, instantiate, instanceType, hostType] = /^void (\w+_instantiate)\((\w+)\*(?:, (.*))?\);/m.exec(header) ?? [];
  const initializeModule = /^void (\w+_init_module)\(/m.exec(header)?.[1];
  const exports = prototypes(header, 'export');
  const imports = prototypes(header, 'import');
  const memory = exports.get('memory');
  const supply = (need: Need): string | false =>
    need.kind === 'function'
      ? forward(need, imports.get(importName(need)) as Prototype, hostType)
      : need.kind !== 'memory' && storage(need, header, hostType);
  const statements = entry.calls.map((item, position) => {
    const prototype = exports.get(`call${position}`) as Prototype;
    if (item !== entry.main) return `  ${call(prototype)};`;
    const args = entry.takesArgv ? ['argument_count', 'place_arguments()'] : undefined;
    return `  ${/^u\d+$/.test(prototype.result) ? 'status = ' : ''}${call(prototype, args)};`;
  });
  return [
    '#include "wasi.h"',
    '#include "guest.h"',
    gateSource(),
    `${instanceType} ${INSTANCE};`,
    `const char *const guest_name = ${literal(basename(modulePath))};`,
    list(
      'guest_environment',
      Object.entries(env).map(([name, value]) => `${name}=${value}`),
    ),
    list(
      'guest_folders',
      dirs.flatMap(({ host, guest }) => [host, guest]),
    ),
    // A module may import one function twice.
    ...new Set(needs(module).map(supply)),
    `void guest_grow(u32 pages) { ${memory ? `wasm_rt_grow_memory(${call(memory)}, pages);` : ''} }`,
    'uint8_t *guest_memory(u64 *size) {',
    memory ? `  *size = ${call(memory)}->size;\n  return ${call(memory)}->data;` : '  *size = 0;\n  return NULL;',
    '}',
    'int guest_run(void) {',
    initializeModule && `  ${initializeModule}();`,
    `  ${instantiate}(&${INSTANCE}${hostType ? ', NULL' : ''});`,
    '  int status = 0;',
    ...statements,
    '  return status;',
    '}\n',
  ]
    .filter(Boolean)
    .join('\n');
}
