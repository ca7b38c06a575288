import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { artifactError } from '../../native/elf.js';
import type { WasmModule } from '../../read/wasm/module.js';
import type { GeneratedC } from './generated-c.js';
import { BodyMatcher, type Translation } from './match-body.js';
import { Names, Operators } from './operators.js';
import { Mismatch } from './statements.js';

/** How generated C corresponds to a module. */
export interface Match {
  /** By the C function's name. */
  translations: Map<string, Translation>;
  /** The members of the instance that hold the memories and globals which the code uses. */
  memories: Map<number, string>;
  globals: Map<number, string>;
}

const SHARED_HEADER = /^#include "(.*-impl\.h)"$/;
const PROTOTYPE = /(\w+)\(\w+\*(?:, \w+)*\);$/gm;

/** `--num-outputs` deals the functions out among its files, and only their shared header has them in order. */
function functionOrder(sources: GeneratedC[]): string[] {
  const [first] = sources;
  const header = SHARED_HEADER.exec(first.text(2))?.[1];
  if (!header) return first.functions.filter(({ kind }) => kind === 'guest').map(({ name }) => name);
  const path = join(dirname(first.path), header);
  try {
    return Array.from(readFileSync(path, 'latin1').matchAll(PROTOTYPE), ([, name]) => name);
  } catch (error) {
    throw artifactError(`cannot read the header that belongs beside ${first.path}: ${(error as Error).message}`);
  }
}

/** Checks the C against the module, instruction by instruction. Throws a `Mismatch` at the first difference. */
export function matchModule(module: WasmModule, sources: GeneratedC[]): Match {
  const order = functionOrder(sources);
  if (order.length !== module.bodies.length) {
    throw new Mismatch(`${sources[0].path} has ${order.length} functions, and the module has ${module.bodies.length}`);
  }
  const bodies = new Map(order.map((name, position) => [name, module.bodies[position]]));
  const functions = new Names(Array.from(bodies, ([name, { index }]) => [index, name]));
  const names = { module, functions, operators: new Operators(module) };
  const translations = new Map<string, Translation>();
  for (const source of sources) {
    source.functions.forEach((definition, position) => {
      const original = definition.kind === 'tailCallee' ? source.functions[position - 1] : definition;
      if (original.kind !== 'guest') return;
      const body = bodies.get(original.name);
      if (!body) throw new Mismatch(`${source.path} defines ${original.name}, which its header does not declare`);
      translations.set(definition.name, new BodyMatcher(names, body, { source, definition }).match());
    });
  }
  return { translations, memories: names.operators.memories, globals: names.operators.globals };
}
