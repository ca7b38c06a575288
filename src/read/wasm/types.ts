import type { Cursor } from '../cursor.js';

/** Every reference type is `ref`: none has a representation that a debugger could show. */
export type ValueType = 'i32' | 'i64' | 'f32' | 'f64' | 'v128' | 'ref';

export const VALUE_SIZE: Readonly<Record<ValueType, number>> = { i32: 4, i64: 8, f32: 4, f64: 8, v128: 16, ref: 8 };

export interface FunctionType {
  kind: 'func';
  params: ValueType[];
  results: ValueType[];
}

/** A GC struct, or an array with its one element field. Packed fields read as `i32`. */
export interface AggregateType {
  kind: 'struct' | 'array';
  fields: ValueType[];
}

export type DefinedType = FunctionType | AggregateType | { kind: 'cont'; function: number };

const FIRST_NUMERIC = 0x7b;
const NUMERIC: readonly ValueType[] = ['v128', 'f64', 'f32', 'i64', 'i32'];
const REF_NULL = 0x63;
const REF = 0x64;
const SHARED = 0x65;
const LAST_ABSTRACT_HEAP_TYPE = 0x75;
const PACKED = [0x78, 0x77];
const RECURSION_GROUP = 0x4e;
const SUBTYPE = [0x50, 0x4f];

export function skipHeapType(cursor: Cursor): void {
  if (cursor.bytes[cursor.pos] === SHARED) cursor.u8();
  cursor.sleb();
}

export function readValueType(cursor: Cursor): ValueType {
  const code = cursor.u8();
  if (code >= FIRST_NUMERIC && code < 0x80) return NUMERIC[code - FIRST_NUMERIC];
  if (code === REF || code === REF_NULL) skipHeapType(cursor);
  else if (code === SHARED) cursor.u8();
  else if (code < SHARED || code > LAST_ABSTRACT_HEAP_TYPE) cursor.fail('unknown value type', cursor.pos - 1);
  return 'ref';
}

function readField(cursor: Cursor): ValueType {
  const packed = PACKED.includes(cursor.bytes[cursor.pos]);
  if (packed) cursor.u8();
  const type = packed ? 'i32' : readValueType(cursor);
  cursor.u8();
  return type;
}

function readSubtype(cursor: Cursor): DefinedType {
  let form = cursor.u8();
  if (SUBTYPE.includes(form)) {
    cursor.vector(() => cursor.uleb());
    form = cursor.u8();
  }
  if (form === SHARED) form = cursor.u8();
  const valueTypes = (): ValueType[] => cursor.vector(() => readValueType(cursor));
  if (form === 0x60) return { kind: 'func', params: valueTypes(), results: valueTypes() };
  if (form === 0x5f) return { kind: 'struct', fields: cursor.vector(() => readField(cursor)) };
  if (form === 0x5e) return { kind: 'array', fields: [readField(cursor)] };
  if (form === 0x5d) return { kind: 'cont', function: cursor.uleb() };
  return cursor.fail('unknown kind of type definition', cursor.pos - 1);
}

export function readTypeSection(cursor: Cursor): DefinedType[] {
  const readGroup = (): DefinedType[] => {
    if (cursor.bytes[cursor.pos] !== RECURSION_GROUP) return [readSubtype(cursor)];
    cursor.u8();
    return cursor.vector(() => readSubtype(cursor));
  };
  return cursor.vector(readGroup).flat();
}
