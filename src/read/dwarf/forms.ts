import type { Cursor } from '../cursor.js';
import { hex } from '../errors.js';
import { DW_FORM } from './constants.js';

/** What a unit's header says about the sizes of its fields. */
export interface Encoding {
  readonly version: number;
  readonly addressSize: number;
  readonly offsetSize: number;
}

export type FormClass =
  | 'address'
  | 'block'
  | 'constant'
  | 'expression'
  | 'flag'
  | 'reference'
  | 'sectionOffset'
  | 'string'
  /** Points into a supplementary file, which we never have. */
  | 'supplementary';

/** How a form is laid out: 0 or more is a fixed size in bytes, the rest are these. */
export const LAYOUT = {
  uleb: -1,
  sleb: -2,
  cString: -3,
  block: -4,
  block1: -5,
  block2: -6,
  block4: -7,
  indirect: -8,
  unknown: -9,
} as const;

type Size = number | 'address' | 'offset';
const { uleb } = LAYOUT;

const FORMS: Record<FormClass, Partial<Record<keyof typeof DW_FORM, Size>>> = {
  address: { addr: 'address', addrx: uleb, addrx1: 1, addrx2: 2, addrx3: 3, addrx4: 4, GNU_addr_index: uleb },
  block: { block: LAYOUT.block, block1: LAYOUT.block1, block2: LAYOUT.block2, block4: LAYOUT.block4 },
  constant: { data1: 1, data2: 2, data4: 4, data8: 8, data16: 16, udata: uleb, sdata: LAYOUT.sleb, implicit_const: 0 },
  expression: { exprloc: LAYOUT.block },
  flag: { flag: 1, flag_present: 0 },
  reference: { ref1: 1, ref2: 2, ref4: 4, ref8: 8, ref_udata: uleb, ref_addr: 'offset', ref_sig8: 8 },
  sectionOffset: { sec_offset: 'offset', loclistx: uleb, rnglistx: uleb },
  string: {
    ...{ string: LAYOUT.cString, strp: 'offset', line_strp: 'offset', GNU_str_index: uleb },
    ...{ strx: uleb, strx1: 1, strx2: 2, strx3: 3, strx4: 4 },
  },
  supplementary: { ref_sup4: 4, ref_sup8: 8, strp_sup: 'offset', GNU_ref_alt: 'offset', GNU_strp_alt: 'offset' },
};

const byNumber = new Map<number, { formClass: FormClass; size: Size }>();
for (const [formClass, forms] of Object.entries(FORMS) as [FormClass, Record<string, Size>][]) {
  for (const [name, size] of Object.entries(forms)) {
    byNumber.set(DW_FORM[name as keyof typeof DW_FORM], { formClass, size });
  }
}

export function classOf(form: number): FormClass | undefined {
  return byNumber.get(form)?.formClass;
}

export function layoutOf(form: number, encoding: Encoding): number {
  if (form === DW_FORM.indirect) return LAYOUT.indirect;
  const size = byNumber.get(form)?.size ?? LAYOUT.unknown;
  if (size === 'address' || (form === DW_FORM.ref_addr && encoding.version === 2)) return encoding.addressSize;
  return size === 'offset' ? encoding.offsetSize : size;
}

/** Reads one value: a number, or for a block or an inline string, where its bytes start. */
export function readValue(cursor: Cursor, layout: number): number {
  if (layout === 4) return cursor.u32();
  if (layout === 1) return cursor.u8();
  if (layout >= 0) return cursor.uint(layout);
  if (layout === LAYOUT.uleb) return cursor.uleb();
  if (layout === LAYOUT.sleb) return cursor.sleb();
  if (layout === LAYOUT.block) return cursor.skip(cursor.uleb());
  if (layout === LAYOUT.cString) return cursor.skipCString();
  if (layout === LAYOUT.block1) return cursor.skip(cursor.u8());
  if (layout === LAYOUT.block2) return cursor.skip(cursor.u16());
  if (layout === LAYOUT.block4) return cursor.skip(cursor.u32());
  return cursor.fail('a value has an unknown form');
}

export function skipValues(cursor: Cursor, layouts: number[]): void {
  for (let slot = 0; slot < layouts.length; slot++) {
    if (layouts[slot] >= 0) cursor.skip(layouts[slot]);
    else readValue(cursor, layouts[slot]);
  }
}

/** Reads the length that opens a unit or a table, and gives a cursor over what it covers. */
export function readInitialLength(cursor: Cursor): { contents: Cursor; offsetSize: number } {
  const start = cursor.pos;
  const short = cursor.u32();
  const offsetSize = short === 0xffffffff ? 8 : 4;
  const length = offsetSize === 8 ? cursor.u64() : short;
  if (length > cursor.end - cursor.pos) cursor.fail(`a length of ${hex(length)} runs past the section's end`, start);
  return { contents: cursor.limit(length), offsetSize };
}
