import { Cursor } from '../cursor.js';
import { tolerate, unlessDamaged } from '../errors.js';
import type { Resolver } from '../resolver.js';
import type { WasmModule } from '../wasm/module.js';
import { Dwarf } from './dwarf.js';
import { findCompanion } from './external.js';
import { disownMisfits } from './fit.js';
import { dwoName, SplitUnits } from './split.js';
import { globalLinker } from './split-globals.js';
import type { Unit } from './unit.js';
import { walrusShift } from './walrus.js';
import { type Warning, warningsAbout } from './warnings.js';

/** All that describes a module's source, wherever it was stored. */
export interface DebugInfo {
  /** The compile units. They may belong to several files. A skeleton stands for a split unit that is missing. */
  units: Unit[];
  /** What could not be read or found. */
  problems: { reason: 'damaged' | 'missing-debug-file'; detail: string }[];
  /** What is wrong with the DWARF as a whole, each with its likely cause and the remedy. */
  warnings?: Warning[];
}

export interface LoadOptions {
  resolve?: Resolver;
  /** Keeps the descriptions that do not fit the code. */
  asWritten?: boolean;
}

export function dwarfOf(module: WasmModule): Dwarf {
  const sections = module.sections.filter(({ name }) => name.startsWith('.debug_'));
  return new Dwarf(new Map(sections.map(({ name, start, end }) => [name, module.bytes.subarray(start, end)])));
}

/** Runs `read` on a file outside the module. A failure costs only that file. */
export function fromFile<T>(name: string, problems: DebugInfo['problems'], read: () => T): T | undefined {
  return tolerate(read, ({ message }) =>
    problems.push({ reason: 'missing-debug-file', detail: `${name}: ${message}` }),
  );
}

/** The URL that a custom section holds; empty where there is none to read. */
export function namedFile(module: WasmModule, section: string, problems: DebugInfo['problems']): string {
  const bytes = module.custom(section);
  const read = (): string | undefined => bytes && new Cursor(bytes, section).name();
  return tolerate(read, ({ message }) => problems.push({ reason: 'damaged', detail: message })) ?? '';
}

function joinSplitUnits(module: WasmModule, { units, problems }: DebugInfo, resolve?: Resolver): void {
  let split: SplitUnits | undefined;
  let link: ((unit: Unit) => void) | undefined;
  for (const [position, skeleton] of units.entries()) {
    // Whoever reads the unit next reports a damaged root.
    const name = unlessDamaged(() => dwoName(skeleton));
    if (name === undefined) continue;
    fromFile(name, problems, () => {
      split ??= new SplitUnits(resolve);
      link ??= globalLinker(module);
      const unit = split.find(skeleton, name);
      link(unit);
      units[position] = unit;
    });
  }
}

/** The module's DWARF: its own or its debug file's, with split units joined. See also `describeModule`. */
export function loadDebugInfo(module: WasmModule, { resolve, asWritten }: LoadOptions = {}): DebugInfo {
  const problems: DebugInfo['problems'] = [];
  const url = namedFile(module, 'external_debug_info', problems);
  const companion = fromFile(url || 'the debug file', problems, () => findCompanion(module, url, resolve));
  const dwarf = dwarfOf(companion ?? module);
  for (const detail of dwarf.damage) problems.push({ reason: 'damaged', detail });
  const info = { units: dwarf.units.filter((unit) => !unit.isTypeUnit), problems };
  dwarf.codeShift = walrusShift(module, info.units);
  joinSplitUnits(module, info, resolve);
  return asWritten ? info : { ...info, warnings: warningsAbout(module, info.units, disownMisfits(module, info.units)) };
}
