// What GDB needs beyond the standard. Every pointer form gets these.
import { DW_TAG } from '../../src/read/dwarf/constants.js';
import type { Macro } from '../../src/read/dwarf/macros.js';
import type { NativeOffset } from '../../src/read/offsets.js';
import { Shape } from '../../writer/abbreviations.js';
import { attribute } from '../../writer/attributes.js';
import { SectionWriter } from '../../writer/section.js';
import { firstEndingAfter, type Ranges } from '../ranges.js';

/** GDB does not look inside an entry with a tag that it does not know, so what stands there takes no name. */
export const HIDDEN_CONTAINER = new Shape(DW_TAG.lo_user + 0x1777, true, []);

/**
 * An empty location means optimized out. With none at all, GDB would look for a host symbol of a global's name, and
 * give one element to an array whose bound it is.
 */
export const OPTIMIZED_OUT = attribute.location(new SectionWriter(0));

/** GDB crashes on a unit without a name, such as a skeleton whose `.dwo` is missing. */
export const NAMELESS_UNIT = '<unknown>';

/** GDB trusts `prologue_end` only in units whose producer starts this way; rustc does the same. */
export const asClang = (producer: string): string =>
  producer.startsWith('clang ') ? producer : `clang LLVM (${producer})`;

/** GDB enters a scope at its first range. */
export function entryRangeFirst(ranges: Ranges, entry: NativeOffset | undefined): Ranges {
  const first = entry === undefined ? 0 : firstEndingAfter(ranges, entry);
  return first === 0 ? ranges : [...ranges.slice(first), ...ranges.slice(0, first)];
}

/** Clang lists predefined and command-line macros after the main file. GDB 13 reads them only before it. */
export function predefinedFirst(macros: Macro[]): Macro[] {
  const isPredefined = (macro: Macro): boolean => 'text' in macro && macro.line === 0;
  return [...macros.filter(isPredefined), ...macros.filter((macro) => !isPredefined(macro))];
}
