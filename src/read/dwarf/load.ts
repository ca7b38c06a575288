import type { WasmModule } from '../wasm/module.js';
import { Dwarf } from './dwarf.js';
import type { Unit } from './unit.js';

/** All that describes a module's source, wherever it was stored. */
export interface DebugInfo {
  /** The compile units. They may belong to several files. */
  units: Unit[];
  /** What could not be read or found. */
  problems: { reason: 'damaged' | 'missing-debug-file'; detail: string }[];
}

export function dwarfOf(module: WasmModule): Dwarf {
  const sections = module.sections.filter(({ name }) => name.startsWith('.debug_'));
  return new Dwarf(new Map(sections.map(({ name, start, end }) => [name, module.bytes.subarray(start, end)])));
}

export function loadDebugInfo(module: WasmModule): DebugInfo {
  const dwarf = dwarfOf(module);
  return {
    units: dwarf.units.filter((unit) => !unit.isTypeUnit),
    problems: dwarf.damage.map((detail) => ({ reason: 'damaged', detail })),
  };
}
