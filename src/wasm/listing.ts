import { describeModule, undescribedBodies } from '../../transform/describe.js';
import type { Listing, TransformOptions } from '../../transform/options.js';
import type { DebugInfo } from '../read/dwarf/load.js';
import { chosenModules } from '../read/wasm/component.js';
import type { Body, WasmModule } from '../read/wasm/module.js';
import { excerpt } from './excerpt.js';
import { disassemble } from './wabt.js';

/** The text of a module with these bodies alone. Each function's last `end` gets a line, to stop on with the result. */
async function listBodies(module: WasmModule, bodies: Body[]): Promise<string> {
  const text = await disassemble(excerpt(module, bodies));
  const kept = new Set(bodies);
  const end = text.lastIndexOf(')');
  let position = 0;
  // wabt starts each of the module's fields on a line, and indents their insides further.
  const fields = text.slice(0, end).split(/(?=\n {2}\()/);
  const shown = fields.map((field) => {
    if (!field.startsWith('\n  (func ')) return /^\n {2}\(data \S+ ""\)$/.test(field) ? '' : field;
    return kept.has(module.bodies[position++]) ? `${field.slice(0, -1)}\n  )` : '';
  });
  return shown.join('') + text.slice(end);
}

/** The bodies of one core module that have no debug information. */
export interface Gap {
  module: WasmModule;
  bodies: Body[];
}

export function findGaps(
  modules: WasmModule[],
  { resolve }: TransformOptions,
  described: DebugInfo[] = modules.map((module) => describeModule(module, { resolve })),
): Gap[] {
  return modules.map((module, i) => ({ module, bodies: [...undescribedBodies(module, described[i].units)] }));
}

export async function listGaps(gaps: Gap[], path: string): Promise<Listing | undefined> {
  const texts: string[] = [];
  for (const { module, bodies } of gaps) if (bodies.length > 0) texts.push(await listBodies(module, bodies));
  const bodies = gaps.flatMap(({ module, bodies }) => bodies.map(({ start }) => module.codeStart + start));
  return bodies.length > 0 ? { path, text: texts.join('\n'), bodies } : undefined;
}

/**
 * Lists, as WebAssembly text, the functions that have no debug information; `undefined` if there are none.
 * Pass the result as the `listing` option, and save its text at `path` for the debugger to show.
 */
export async function createListing(
  bytes: Uint8Array,
  path: string,
  options: TransformOptions = {},
): Promise<Listing | undefined> {
  return listGaps(findGaps(chosenModules(bytes, options), options), path);
}
