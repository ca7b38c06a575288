import type { Listing, TransformOptions } from '../../transform/options.js';
import { type DebugInfo, loadDebugInfo } from '../read/dwarf/load.js';
import { InputError, unlessDamaged } from '../read/errors.js';
import type { WasmModule } from '../read/wasm/module.js';
import { findGaps, type Gap, listGaps } from './listing.js';

/** Bytes of code that are listed unasked. Text is about 20 times as large, and an engine may mark each instruction. */
const LIMIT = { program: 2 ** 20, library: 2 ** 17 };
/** In C, C++ and Zig, and as Rust and TinyGo name it. */
const MAIN = /^(__original_main|__main_argc_argv|main|main\.main|_ZN.*4main17h.*|.*::main(::h\w+)?)$/;
/** What linkers and compilers put around a program. A second `main` would also double `break main`. */
const GLUE = /^(__wasm_|__main_|__original_main$|_start$|_initialize$|main$|dummy$)|\.command_export$/;

export interface Choice {
  listing?: Listing;
  /** The listing holds only helpers of a program that has source, so `step` should pass over it. */
  incidental?: boolean;
  /** Why there is no listing where the user may expect one. */
  note?: string;
}

/** DWARF in a module is often only its C library's: then `main` has none. */
function hasSource(module: WasmModule, { units }: DebugInfo): boolean {
  if (units.length === 0) return false;
  const mains = module.bodies.filter(({ index }) => MAIN.test(module.functionName(index)));
  const ranges = units.flatMap((unit) => unlessDamaged(() => unit.root.ranges()) ?? []);
  const covered = (offset: number): boolean =>
    ranges.some((from, i) => i % 2 === 0 && from <= offset && offset < ranges[i + 1]);
  return mains.length === 0 || mains.some(({ start }) => covered(start));
}

const withoutGlue = ({ module, bodies }: Gap): Gap => ({
  module,
  bodies: bodies.filter(({ index }) => !GLUE.test(module.functionName(index))),
});

async function listWithin(limit: number, gaps: Gap[], path: string): Promise<Choice> {
  const size = gaps.flatMap(({ bodies }) => bodies).reduce((sum, { start, end }) => sum + end - start, 0);
  if (size > limit) return { note: `${size} bytes of code have no debug information; --listing lists them as text` };
  try {
    return { listing: await listGaps(gaps, path) };
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    return { note: error.message };
  }
}

interface Wishes extends TransformOptions {
  /** What the user said, if anything. */
  wanted?: boolean;
  /** Whether to list, unasked, the stray functions of a program that has source. */
  helpers: boolean;
  /** What `describeModule` gave for each module, if the caller has asked it. */
  described?: DebugInfo[];
}

/** The listing that a command should make. Unasked, only a program without source gets one, and only a small one. */
export async function chooseListing(modules: WasmModule[], path: string, options: Wishes): Promise<Choice> {
  if (options.listing || options.wanted === false) return {};
  if (options.wanted) return { listing: await listGaps(findGaps(modules, options, options.described), path) };
  const hasDwarf = modules.some((module, i) => {
    // Without DWARF, a description's units would be those of a source map.
    const described = module.custom('.debug_info') && options.described?.[i];
    return hasSource(module, described || loadDebugInfo(module, options));
  });
  if (hasDwarf && !options.helpers) return {};
  const gaps = findGaps(modules, options, options.described);
  const isMapped = ({ module, bodies }: Gap): boolean =>
    !module.custom('.debug_info') && bodies.length < module.bodies.length;
  if (!hasDwarf && !gaps.some(isMapped)) return listWithin(LIMIT.program, gaps, path);
  const { listing } = options.helpers ? await listWithin(LIMIT.library, gaps.map(withoutGlue), path) : {};
  return { listing, incidental: true };
}
