// Types that both debuggers would read as the host's, in every pointer form.
import type { ParsedMap } from '../../src/map/parsed.js';
import { DW_AT, DW_ATE, DW_TAG } from '../../src/read/dwarf/constants.js';
import type { Entry } from '../../src/read/dwarf/entry.js';
import type { TypeWriter } from '../entries/type-writer.js';
import { NAMES } from '../pointers/protocol.js';
import { factsOf, typeLabel, underlying } from '../source/types.js';

const QUAD_SIZE = 16;

export function isForeign(type: Entry, { arch }: ParsedMap): boolean {
  if (type.tag !== DW_TAG.base_type) return type.tag === DW_TAG.ptr_to_member_type;
  const encoding = type.number(DW_AT.encoding);
  const parts = encoding === DW_ATE.float ? 1 : encoding === DW_ATE.complex_float ? 2 : 0;
  return (arch === 'x86_64' || arch === 'i386') && parts > 0 && type.number(DW_AT.byte_size) === parts * QUAD_SIZE;
}

/** Wasm's `long double` is binary128, which x86-64 debuggers would read as the x87 format. */
function quad(types: TypeWriter, type: Entry): number {
  const { size } = factsOf(type);
  const bits = types.base('unsigned __int128', QUAD_SIZE, DW_ATE.unsigned);
  const label = typeLabel(type, false);
  const float = types.base('_Float128', QUAD_SIZE, DW_ATE.float);
  const named = types.alias(label, float);
  const isComplex = size > QUAD_SIZE;
  const forGdb = isComplex ? types.array(2, float) : named;
  return types.twoFaced(
    forGdb,
    label,
    types.wrapper(size, { [NAMES.binary128]: isComplex ? types.array(2, bits) : bits }),
  );
}

/** Debuggers ignore a member pointer's size, so it becomes the number that it is. */
function memberPointer(types: TypeWriter, type: Entry): number {
  const isMethod = underlying(type.reference(DW_AT.type))?.tag === DW_TAG.subroutine_type;
  const { addressSize } = type.unit;
  const number = types.base(addressSize === 4 ? 'int' : 'long long', addressSize, DW_ATE.signed);
  return isMethod ? types.array(2, number) : number;
}

export const writeForeign = (types: TypeWriter, type: Entry): number =>
  type.tag === DW_TAG.base_type ? quad(types, type) : memberPointer(types, type);
