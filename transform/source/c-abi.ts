// The Basic C ABI for WebAssembly (tool-conventions, BasicCABI.md, "Function signatures"): which Wasm parameters and
// results carry the values that a function's DWARF declares. Where that page is silent, this follows clang.
import { DW_AT, DW_ATE, DW_CC, DW_TAG } from '../../src/read/dwarf/constants.js';
import type { Entry } from '../../src/read/dwarf/entry.js';
import type { FunctionType, ValueType } from '../../src/read/wasm/types.js';
import { factsOf, isAggregateTag, underlying } from './types.js';

/** Bytes of a value that travel as one Wasm value. A narrow integer is extended to 32 bits. */
export interface Part {
  type: ValueType;
  offset: number;
  size: number;
  isSigned: boolean;
}

/** How a value travels: as its `parts`, of which an empty one has none, or else as the address of a copy. */
export interface Passing {
  /** Absent for `void`. */
  type: Entry | undefined;
  size: number;
  parts: Part[] | undefined;
}

export interface Signature {
  /** If it has no `parts`, the address at which to put it is the first Wasm parameter. */
  result: Passing;
  parameters: Passing[];
  /** The last Wasm parameter is then the address of a buffer, in which each further argument is naturally aligned. */
  isVariadic: boolean;
}

/** A member that is no structure, at its offset in the outermost one. */
export interface Leaf {
  type: Entry;
  offset: number;
  size: number;
  isBitField: boolean;
}

/** Gives the type under any aliases, or nothing if it is only declared. A caller can look in other units. */
export type Resolve = (type: Entry | undefined) => Entry | undefined;

const SIGNED: (number | undefined)[] = [DW_ATE.signed, DW_ATE.signed_char];
const WIDE_SIZE = 16;
/** Deeper nesting is a cycle. */
const MAX_DEPTH = 64;

export const withinUnit: Resolve = (declared) => {
  const type = underlying(declared);
  return type?.has(DW_AT.declaration) ? undefined : type;
};

/** C++ keeps the address of an object that it cannot copy bytewise. */
export const isPinned = (type: Entry): boolean => type.number(DW_AT.calling_convention) === DW_CC.pass_by_reference;

export const isVector = (type: Entry): boolean => type.has(DW_AT.GNU_vector);

const isMethodPointer = (type: Entry): boolean =>
  type.tag === DW_TAG.ptr_to_member_type && underlying(type.reference(DW_AT.type))?.tag === DW_TAG.subroutine_type;

export function sizeOf(type: Entry): number {
  const { addressSize } = type.unit;
  if (type.tag === DW_TAG.ptr_to_member_type) return isMethodPointer(type) ? 2 * addressSize : addressSize;
  return type.tag === DW_TAG.unspecified_type ? addressSize : factsOf(type).size;
}

/** The scalars and arrays in a structure, its bases' too. Nothing if a part is unknown or has no fixed place. */
export function leavesOf(structure: Entry, resolve: Resolve, start: number = 0, depth: number = 0): Leaf[] | undefined {
  const leaves: Leaf[] = [];
  for (const member of structure.children()) {
    if (member.tag === DW_TAG.variant_part || depth === MAX_DEPTH) return undefined;
    if ((member.tag !== DW_TAG.member && member.tag !== DW_TAG.inheritance) || member.has(DW_AT.declaration)) continue;
    const type = resolve(member.type);
    const bytes = member.has(DW_AT.data_member_location) ? member.number(DW_AT.data_member_location) : 0;
    if (!type || bytes === undefined) return undefined;
    const offset = start + bytes + ((member.number(DW_AT.data_bit_offset) ?? 0) >> 3);
    const inner = isAggregateTag(type.tag)
      ? leavesOf(type, resolve, offset, depth + 1)
      : [{ type, offset, size: sizeOf(type), isBitField: member.has(DW_AT.bit_size) }];
    if (!inner) return undefined;
    leaves.push(...inner.filter(({ size }) => size > 0));
  }
  return leaves;
}

/** The parts of a number, a pointer or a vector. Nothing for any other type. */
export function scalarParts(type: Entry, offset: number = 0): Part[] | undefined {
  const size = sizeOf(type);
  const number = type.tag === DW_TAG.enumeration_type ? (underlying(type.type) ?? type) : type;
  const encoding = number.number(DW_AT.encoding);
  const part = { offset, size, isSigned: SIGNED.includes(encoding) };
  if (isVector(type)) return size === WIDE_SIZE ? [{ ...part, type: 'v128' }] : undefined;
  const isComposite = isAggregateTag(type.tag) || type.tag === DW_TAG.array_type || isMethodPointer(type);
  if (isComposite || encoding === DW_ATE.complex_float || size > WIDE_SIZE) return undefined;
  if (size === WIDE_SIZE) return [0, 8].map((half) => ({ ...part, type: 'i64', offset: offset + half, size: 8 }));
  return size === 0 ? [] : [{ ...part, type: `${encoding === DW_ATE.float ? 'f' : 'i'}${size > 4 ? 64 : 32}` }];
}

/** A structure is passed as its only scalar, if that fills it. */
function partsOf(type: Entry, resolve: Resolve, depth: number = 0): Part[] | undefined {
  const isArray = type.tag === DW_TAG.array_type && !isVector(type);
  if (!isArray && !isAggregateTag(type.tag)) return scalarParts(type);
  const members = isArray ? [resolve(type.type)] : leavesOf(type, resolve)?.map((leaf) => leaf.type);
  if (!members || isPinned(type) || depth === MAX_DEPTH) return undefined;
  const filled = members
    .map((member) => ({ member, parts: member && partsOf(member, resolve, depth + 1) }))
    .filter(({ parts }) => parts?.length !== 0);
  if (filled.length === 0) return [];
  const [{ member, parts }] = filled;
  return filled.length === 1 && member && sizeOf(member) === sizeOf(type) ? parts : undefined;
}

/** Nothing if the type is only declared. */
export function asParameter(declared: Entry | undefined, resolve: Resolve = withinUnit): Passing | undefined {
  if (!underlying(declared)) return { type: undefined, size: 0, parts: [] };
  const type = resolve(declared);
  return type && { type, size: sizeOf(type), parts: partsOf(type, resolve) };
}

/** The ABI is older than functions with several results, so what has two parts comes back through memory. */
export function resultFrom(passing: Passing): Passing {
  return passing.parts && passing.parts.length > 1 ? { ...passing, parts: undefined } : passing;
}

/** Nothing if a type is only declared. `classify` may stand in for C's rules. */
export function signatureOf(
  subprogram: Entry,
  classify: (type: Entry | undefined) => Passing | undefined = asParameter,
): Signature | undefined {
  // A concrete copy lists only the parameters that it still has (DWARF 5, section 3.3.8.3).
  const children = (subprogram.reference(DW_AT.abstract_origin) ?? subprogram).children();
  const parameters = children
    .flatMap((child) => (child.tag === DW_TAG.GNU_formal_parameter_pack ? child.children() : child))
    .filter(({ tag }) => tag === DW_TAG.formal_parameter)
    .map(({ type }) => classify(type));
  const result = classify(subprogram.type);
  if (!result || !parameters.every((parameter) => parameter !== undefined)) return undefined;
  const isVariadic = children.some(({ tag }) => tag === DW_TAG.unspecified_parameters);
  return { result: resultFrom(result), parameters, isVariadic };
}

/** The Wasm type of a function that has this signature, where `pointer` is the type of an address. */
export function lower({ result, parameters, isVariadic }: Signature, pointer: ValueType): FunctionType {
  const typesOf = ({ parts }: Passing): ValueType[] => parts?.map(({ type }) => type) ?? [pointer];
  return {
    kind: 'func',
    params: [...(result.parts ? [] : [pointer]), ...parameters.flatMap(typesOf), ...(isVariadic ? [pointer] : [])],
    results: result.parts ? typesOf(result) : [],
  };
}
