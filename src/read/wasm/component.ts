import { InputError } from '../errors.js';
import type { FileOffset } from '../offsets.js';
import { WasmModule } from './module.js';
import { isComponent, readSections } from './sections.js';

const CORE_MODULE_SECTION = 1;
const COMPONENT_SECTION = 4;
const MAX_NESTING = 100;
const MAX_LISTED = 20;

/** A component's core modules in file order, nested ones included; a plain module gives itself. */
export function coreModules(bytes: Uint8Array, fileOffset: FileOffset = 0, depth: number = 0): WasmModule[] {
  if (!isComponent(bytes)) return [new WasmModule(bytes, fileOffset)];
  if (depth > MAX_NESTING) throw new InputError(`components are nested more than ${MAX_NESTING} deep`);
  return readSections(bytes)
    .filter(({ id }) => id === CORE_MODULE_SECTION || id === COMPONENT_SECTION)
    .flatMap(({ start, end }) => coreModules(bytes.subarray(start, end), fileOffset + start, depth + 1));
}

function label(module: WasmModule, index: number): string {
  const name = module.names.module === undefined ? '' : ` ${JSON.stringify(module.names.module)}`;
  return `${index}${name} (${module.bodies.length} functions${module.custom('.debug_info') ? ', DWARF' : ''})`;
}

/** The core module with that index. Without one: the only module, or the only one that has DWARF. */
export function selectModule(bytes: Uint8Array, index?: number): WasmModule {
  const modules = coreModules(bytes);
  if (index !== undefined) {
    if (modules[index]) return modules[index];
    throw new InputError(`there is no core module ${index}: the file has ${modules.length}, numbered from 0`);
  }
  const candidates = modules.length === 1 ? modules : modules.filter((module) => module.custom('.debug_info'));
  if (candidates.length === 1) return candidates[0];
  const list = modules.slice(0, MAX_LISTED).map(label).join(', ') + (modules.length > MAX_LISTED ? ', ...' : '');
  throw new InputError(`the component has ${modules.length} core modules; choose one by its index: ${list}`);
}

/** The one that an option selects, or else all. */
export function chosenModules(bytes: Uint8Array, { module }: { module?: number }): WasmModule[] {
  return module === undefined ? coreModules(bytes) : [selectModule(bytes, module)];
}
