// Tells when a module's DWARF, though readable, will not let anyone debug the program.
import { unlessDamaged } from '../errors.js';
import type { Body, WasmModule } from '../wasm/module.js';
import { DW_AT, DW_TAG } from './constants.js';
import type { Entry } from './entry.js';
import type { Unit } from './unit.js';

export interface Warning {
  /** What is wrong, the likely cause, and the remedy. */
  text: string;
  /** The code whose description lost its addresses. */
  lost?: string;
}

/** The program's own `main` has the first of these names that occurs. The later ones may be the C library's. */
const MAIN_NAMES = [
  /^(_ZN.*4main17h.*|.*::main(::h\w+)?|main\.main)$/,
  /^__main_argc_argv$/,
  /^__original_main$/,
  /^main$/,
];
const ENTRY_POINTS = ['_start', 'main', '__main_argc_argv'];

const MOVED_REMEDY =
  'A tool rewrote the module and left the DWARF as it was, most likely a wasm-opt built without DWARF support, as ' +
  "npm's binaryen is. Use the wasm-opt of emsdk or of Binaryen's releases, with -g, or debug the module from before it";
const ERASED_REMEDY =
  'Most likely wasm-opt erased the addresses: clang runs it when it links with -O and finds it on PATH. ' +
  'Compile with -c, then link without -O';

function mainBodies(module: WasmModule): Body[] {
  const named = module.bodies.filter(({ index }) => module.functionName(index).includes('main'));
  const matches = MAIN_NAMES.map((name) => named.filter(({ index }) => name.test(module.functionName(index))));
  return matches.find((bodies) => bodies.length > 0) ?? [];
}

const rangesOf = (entry: Entry): number[] => unlessDamaged(() => entry.ranges()) ?? [];

function covers(ranges: number[], bodies: Body[]): boolean {
  return bodies.some(({ end }) => ranges.some((from, i) => i % 2 === 0 && from < end && end <= ranges[i + 1]));
}

/** The functions that were compiled, whether or not they still have code. */
function compiledFunctions(unit: Unit): Entry[] {
  const { count, tags } = unit.entries;
  const entries: Entry[] = [];
  for (let index = 1; index < count; index++) if (tags[index] === DW_TAG.subprogram) entries.push(unit.entry(index));
  return entries.filter((entry) => entry.has(DW_AT.low_pc) || entry.has(DW_AT.ranges));
}

function coverageWarning(module: WasmModule, units: Unit[]): Warning | undefined {
  const mains = mainBodies(module);
  const roots = units.flatMap((unit) => unlessDamaged(() => unit.root.ranges()) ?? []);
  const isProgram = mains.length > 0 || module.exports.some(({ name }) => ENTRY_POINTS.includes(name));
  // This settles nearly every module, with no entry read but the roots.
  if (covers(roots, mains) || (!isProgram && roots.length > 0)) return undefined;

  const compiled = units.flatMap((unit) => unlessDamaged(() => compiledFunctions(unit)) ?? []);
  const live = compiled.flatMap(rangesOf);
  if (covers(live, mains)) return undefined;
  // wasm-ld marks the functions that it drops with -1. Binaryen writes 0 for those that it loses track of.
  const erased = compiled.filter((entry) => unlessDamaged(() => entry.address(DW_AT.low_pc)) === 0);
  if (erased.length > 0 && live.length + roots.length === 0) {
    return { text: `the DWARF covers none of the module's code. ${ERASED_REMEDY}`, lost: 'the whole module' };
  }
  const isMain = (entry: Entry): boolean => unlessDamaged(() => entry.name) === 'main';
  if (compiled.some((entry) => isMain(entry) && rangesOf(entry).length > 0)) return undefined;
  if (isProgram && erased.some(isMain)) {
    return { text: `the DWARF no longer covers main. ${ERASED_REMEDY}`, lost: 'main' };
  }
  if (mains.length === 0) return undefined;
  return { text: "the DWARF does not cover main, and may be only a library's. Compile the program with -g" };
}

export function warningsAbout(module: WasmModule, units: Unit[], fit: { moved: number; listed: number }): Warning[] {
  if (fit.moved > 0) {
    const share = fit.moved === fit.listed ? 'its' : `${fit.moved} of its ${fit.listed}`;
    return [{ text: `the code has moved under the DWARF, so ${share} functions get no source. ${MOVED_REMEDY}` }];
  }
  const warning = units.length > 0 && module.bodies.length > 0 ? coverageWarning(module, units) : undefined;
  return warning ? [warning] : [];
}
