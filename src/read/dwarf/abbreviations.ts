import type { Cursor } from '../cursor.js';
import { DW_FORM } from './constants.js';
import { type Encoding, LAYOUT, layoutOf } from './forms.js';

/** Real producers stay under 30. */
export const MAX_ATTRIBUTES = 256;

export interface AttributeSpec {
  name: number;
  form: number;
  /** The value, for a form that takes no bytes in the entry. */
  implicit: number;
}

/** The shape that a group of entries shares. */
export class Abbreviation {
  readonly layouts: number[];
  /** The size of all the attributes together, or -1 where it varies. */
  readonly fixedSize: number;
  readonly hasIndirect: boolean;
  /** Whatever a consumer has worked out for this shape, kept here to spare it a look-up for each entry. */
  plan?: unknown;

  constructor(
    readonly tag: number,
    readonly hasChildren: boolean,
    readonly specs: AttributeSpec[],
    encoding: Encoding,
  ) {
    this.layouts = specs.map(({ form }) => layoutOf(form, encoding));
    this.fixedSize = this.layouts.reduce((sum, layout) => (sum < 0 || layout < 0 ? -1 : sum + layout), 0);
    this.hasIndirect = this.layouts.includes(LAYOUT.indirect);
    this.plan = undefined;
  }

  /** The attribute's position, or -1. */
  slotOf(name: number): number {
    const specs = this.specs;
    for (let slot = 0; slot < specs.length; slot++) if (specs[slot].name === name) return slot;
    return -1;
  }
}

/** Indexed by abbreviation code; sparse. */
export type AbbreviationTable = (Abbreviation | undefined)[];

export function readAbbreviations(cursor: Cursor, encoding: Encoding): AbbreviationTable {
  const table: AbbreviationTable = [undefined];
  for (let code = cursor.uleb(); code !== 0; code = cursor.done ? 0 : cursor.uleb()) {
    const tag = cursor.uleb();
    const hasChildren = cursor.u8() !== 0;
    const specs: AttributeSpec[] = [];
    for (let name = cursor.uleb(), form = cursor.uleb(); name !== 0; name = cursor.uleb(), form = cursor.uleb()) {
      if (specs.length === MAX_ATTRIBUTES) cursor.fail(`an entry has more than ${MAX_ATTRIBUTES} attributes`);
      const implicit = form === DW_FORM.implicit_const ? cursor.sleb() : Number(form === DW_FORM.flag_present);
      specs.push({ name, form, implicit });
    }
    table[code] ??= new Abbreviation(tag, hasChildren, specs, encoding);
  }
  return table;
}
