import { basename } from 'node:path';
import type { LaunchRequest } from '../engine.js';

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

function forward(wasiName: string, { result, name, parameters }: Prototype, hostType: string): string {
  const formal = parameters.map((type, i) => `, ${type} p${i}`).join('');
  const call = `wasi_${wasiName}(${parameters.map((_, i) => `p${i}`).join(', ')});`;
  return `${result} ${name}(${hostType} host${formal}) { ${result === 'void' ? '' : 'return '}${call} }`;
}

/** A `main` that is entered directly gets no arguments: there is no guest memory to put them in. */
function call({ name, parameters }: Prototype): string {
  return `${name}(&${INSTANCE}${', 0'.repeat(parameters.length)})`;
}

/** The C that joins the WASI host to one module. The names are read from wasm2c's header, as versions differ. */
export function glue(header: string, { modulePath, env, dirs }: LaunchRequest): string {
  const [, instantiate, instanceType, hostType] = /^void (\w+_instantiate)\((\w+)\*(?:, (.*))?\);/m.exec(header) ?? [];
  const initializeModule = /^void (\w+_init_module)\(/m.exec(header)?.[1];
  const exports = prototypes(header, 'export');
  const [memory, initialize, entry] = ['memory', 'initialize', 'entry'].map((name) => exports.get(name));
  return [
    '#include "wasi.h"',
    '#include "guest.h"',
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
    ...Array.from(prototypes(header, 'import'), ([name, prototype]) => forward(name, prototype, hostType)),
    'uint8_t *guest_memory(u64 *size) {',
    memory ? `  *size = ${call(memory)}->size;\n  return ${call(memory)}->data;` : '  *size = 0;\n  return NULL;',
    '}',
    'int guest_run(void) {',
    initializeModule && `  ${initializeModule}();`,
    `  ${instantiate}(&${INSTANCE}${hostType ? ', NULL' : ''});`,
    initialize && `  ${call(initialize)};`,
    entry?.result === 'u32' ? `  return ${call(entry)};` : `  ${entry && call(entry)};\n  return 0;`,
    '}\n',
  ]
    .filter(Boolean)
    .join('\n');
}
