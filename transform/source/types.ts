import type { ResultType } from '../../src/map/types.js';
import { DW_AT, DW_ATE, DW_TAG } from '../../src/read/dwarf/constants.js';
import type { Entry } from '../../src/read/dwarf/entry.js';

const ALIASES: number[] = [
  DW_TAG.typedef,
  DW_TAG.const_type,
  DW_TAG.volatile_type,
  DW_TAG.restrict_type,
  DW_TAG.atomic_type,
];
const POINTERS: number[] = [DW_TAG.pointer_type, DW_TAG.reference_type, DW_TAG.rvalue_reference_type];
const AGGREGATES: number[] = [DW_TAG.structure_type, DW_TAG.class_type, DW_TAG.union_type];
const KEYWORDS: Record<number, string> = {
  [DW_TAG.structure_type]: 'struct ',
  [DW_TAG.union_type]: 'union ',
  [DW_TAG.enumeration_type]: 'enum ',
};
/** A longer chain of types is a cycle. */
const MAX_CHAIN = 64;

export const isPointerTag = (tag: number): boolean => POINTERS.includes(tag);
export const isAggregateTag = (tag: number): boolean => AGGREGATES.includes(tag);

/** The type under any typedefs, qualifiers and type-unit stubs; `undefined` for `void`. */
export function underlying(type: Entry | undefined): Entry | undefined {
  for (let step = 0; type && step < MAX_CHAIN; step++) {
    if (ALIASES.includes(type.tag)) type = type.reference(DW_AT.type);
    else if (type.has(DW_AT.signature)) type = type.reference(DW_AT.signature);
    else return type;
  }
  return undefined;
}

/** What a location needs to know of its variable's type. */
export interface TypeFacts {
  /** In bytes, in Wasm; 0 if unknown. */
  size: number;
  /** Whether it holds a linear-memory address. A function pointer holds a table index. */
  isDataPointer: boolean;
  /** Whether it is one, or may contain one. */
  holdsPointers: boolean;
  /** The Wasm result that carries it, if it is a scalar. */
  result: ResultType | undefined;
  /** Whether it is a pointer or reference to anything. */
  isPointer?: boolean;
  /** The structure or class itself, since it may have padding. */
  aggregate?: Entry;
}

export const UNKNOWN_TYPE: TypeFacts = { size: 0, isDataPointer: false, holdsPointers: false, result: undefined };

/** 0 where a bound is not a constant. */
function arraySize(array: Entry, depth: number): number {
  let size = factsOf(array.reference(DW_AT.type), depth + 1).size;
  for (const subrange of array.children()) {
    const bound = (name: number): number | undefined => subrange.attribute(name, 'constant')?.value;
    size *= bound(DW_AT.count) ?? (bound(DW_AT.upper_bound) ?? -1) + 1;
  }
  return Number.isSafeInteger(size) && size > 0 ? size : 0;
}

export function factsOf(declared: Entry | undefined, depth: number = 0): TypeFacts {
  const type = underlying(declared);
  if (!type || depth === MAX_CHAIN) return UNKNOWN_TYPE;
  const size = type.attribute(DW_AT.byte_size, 'constant')?.value;
  if (!isPointerTag(type.tag)) {
    const isArray = type.tag === DW_TAG.array_type;
    const holdsPointers = isArray || isAggregateTag(type.tag);
    const isNumber = type.tag === DW_TAG.base_type || type.tag === DW_TAG.enumeration_type;
    const result = isNumber ? scalarResult(size ?? 0, type.number(DW_AT.encoding)) : undefined;
    const aggregate = isAggregateTag(type.tag) ? type : undefined;
    const total = size ?? (isArray ? arraySize(type, depth) : 0);
    return { size: total, isDataPointer: false, holdsPointers, result, aggregate };
  }
  const isFunction = underlying(type.reference(DW_AT.type))?.tag === DW_TAG.subroutine_type;
  const width = size || type.unit.addressSize;
  return {
    size: width,
    isDataPointer: !isFunction,
    holdsPointers: !isFunction,
    result: scalarResult(width),
    isPointer: true,
  };
}

function scalarResult(size: number, encoding?: number): ResultType | undefined {
  if (size === 0 || size > 8 || encoding === DW_ATE.complex_float) return undefined;
  return `${encoding === DW_ATE.float ? 'f' : 'i'}${size > 4 ? 64 : 32}`;
}

/** A type's name, near enough to C's spelling to label a stand-in. `tagged` adds `struct` and its like. */
export function typeLabel(type: Entry | undefined, tagged: boolean, depth: number = 0): string {
  if (!type || depth === MAX_CHAIN) return 'void';
  const { tag } = type;
  const name = type.string(DW_AT.name);
  if (name) return (tagged ? (KEYWORDS[tag] ?? '') : '') + name;
  if (type.has(DW_AT.signature)) return typeLabel(type.reference(DW_AT.signature), tagged, depth + 1);
  if (tag in KEYWORDS || tag === DW_TAG.class_type) return `${KEYWORDS[tag] ?? 'class '}{...}`;
  const inner = typeLabel(type.reference(DW_AT.type), tagged, depth + 1);
  if (tag === DW_TAG.pointer_type) return inner.endsWith('*') ? `${inner}*` : `${inner} *`;
  if (isPointerTag(tag)) return `${inner} &`;
  if (tag === DW_TAG.const_type) return inner.endsWith('*') ? `${inner}const` : `const ${inner}`;
  if (tag === DW_TAG.array_type) return `${inner}[]`;
  return tag === DW_TAG.subroutine_type ? `${inner} (...)` : inner;
}
