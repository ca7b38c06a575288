// Where a function leaves its result. Its Wasm signature tells: a result that is none of Wasm's lies in linear memory,
// at the address that the caller gave as the first parameter. C, C++ and Rust lay it out there as any other value.
import { DW_AT, DW_ATE, DW_CC, DW_LANG, DW_TAG } from '../../src/read/dwarf/constants.js';
import type { Entry } from '../../src/read/dwarf/entry.js';
import { type FunctionType, VALUE_SIZE, type ValueType } from '../../src/read/wasm/types.js';
import type { NAMES } from '../pointers/protocol.js';
import { asParameter, isPinned, sizeOf } from './c-abi.js';
import { factsOf, underlying } from './types.js';

export type ResultPlace = (typeof NAMES.resultPlaces)[number];

const LANGUAGES: (number | undefined)[] = [
  ...[DW_LANG.C89, DW_LANG.C, DW_LANG.C99, DW_LANG.C11, DW_LANG.C17, DW_LANG.Rust],
  ...[DW_LANG.C_plus_plus, DW_LANG.C_plus_plus_03, DW_LANG.C_plus_plus_11, DW_LANG.C_plus_plus_14],
  ...[DW_LANG.C_plus_plus_17, DW_LANG.C_plus_plus_20],
];
const WIDE_SIZE = 16;
/** Deeper nesting is a cycle. */
const MAX_DEPTH = 64;

/** LLVM marks a function whose signature it has changed, as when no caller used the result. */
export const wasReshaped = (subprogram: Entry): boolean =>
  subprogram.holderOf(DW_AT.calling_convention)?.number(DW_AT.calling_convention) === DW_CC.nocall;

/** A narrow integer is in the low bytes. A narrow float or vector may have been converted. */
function fits(type: Entry, carrier: ValueType): boolean {
  if (type.has(DW_AT.declaration)) return true;
  const size = sizeOf(type);
  return carrier === 'i32' || carrier === 'i64' ? size <= VALUE_SIZE[carrier] : size === VALUE_SIZE[carrier];
}

/** Nothing for a function without a result. `carriers` are the Wasm types whose register is known. */
export function resultPlace(
  subprogram: Entry,
  signature: FunctionType | undefined,
  carriers: readonly string[],
): ResultPlace | undefined {
  const type = underlying(subprogram.type);
  if (!type) return undefined;
  if (!signature || signature.results.length > 1) return 'unknown';
  const [carrier] = signature.results;
  const scalar = factsOf(type).result;
  const isLaidOut = LANGUAGES.includes(subprogram.unit.root.number(DW_AT.language)) && !wasReshaped(subprogram);
  if (carrier) {
    const isCertain = scalar ? scalar === carrier : isLaidOut;
    return isCertain && carrier !== 'ref' && carriers.includes(carrier) && fits(type, carrier) ? carrier : 'unknown';
  }
  if (!isLaidOut) return 'unknown';
  const isDeclared = type.has(DW_AT.declaration);
  const parts = asParameter(type)?.parts;
  if (!isDeclared && (sizeOf(type) === 0 || parts?.length === 0)) return 'empty';
  // An optimizer has removed this result. Only a vector goes through memory, where the module has no SIMD.
  if (parts?.length === 1 && parts[0].type !== 'v128') return 'unknown';
  if (signature.params[0] !== (subprogram.unit.addressSize === 4 ? 'i32' : 'i64')) return 'unknown';
  return isDeclared || isPinned(type) ? 'object' : 'memory';
}

/** Whether it is one number of 128 bits, however wrapped. GDB would look for that in the wrong place on x86-64. */
export function isWideNumber(declared: Entry | undefined, depth: number = 0): boolean {
  const type = underlying(declared);
  if (!type || depth === MAX_DEPTH || sizeOf(type) !== WIDE_SIZE) return false;
  if (type.tag === DW_TAG.base_type) return type.number(DW_AT.encoding) !== DW_ATE.complex_float;
  const holdsOne = (part: Entry): boolean =>
    part.tag === DW_TAG.variant_part || part.tag === DW_TAG.variant
      ? part.children().some(holdsOne)
      : (part.tag === DW_TAG.member || part.tag === DW_TAG.inheritance) &&
        !part.has(DW_AT.declaration) &&
        isWideNumber(part.type, depth + 1);
  return isWideNumber(type.type, depth + 1) || type.children().some(holdsOne);
}
