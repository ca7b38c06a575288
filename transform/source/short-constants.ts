import { DW_AT, DW_TAG } from '../../src/read/dwarf/constants.js';
import type { Entry } from '../../src/read/dwarf/entry.js';
import { factsOf, underlying } from './types.js';

const NUMBER_SIZE = 8;

/**
 * Whether a variable's `DW_AT_const_value` has fewer bytes than its type. LLVM writes that for a floating-point or very
 * wide constant that is only one part of the variable, and does not say which part.
 */
export function hasShortConstant(variable: Entry): boolean {
  const { size, aggregate } = factsOf(variable.type);
  if (!aggregate && underlying(variable.type)?.tag !== DW_TAG.array_type) return false;
  const bytes = variable.block(DW_AT.const_value);
  if (bytes) return bytes.length < size;
  // 0 is how it describes all that `memset` cleared.
  return size > NUMBER_SIZE && (variable.number(DW_AT.const_value) ?? 0) !== 0;
}
