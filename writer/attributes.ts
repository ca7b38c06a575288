import { DW_AT, DW_FORM } from '../src/read/dwarf/constants.js';
import type { DebugOutput } from './debug-output.js';
import { writeCountedExpression } from './lists.js';
import type { SectionWriter } from './section.js';

/** An attribute with its value, so that the abbreviation and the entry cannot disagree. */
export interface Attribute {
  name: number;
  form: number;
  /** A function writes the value itself, into `.debug_info`. */
  value: number | string | SectionWriter | (() => void);
}

const inForm =
  <T extends Attribute['value']>(form: number) =>
  (name: number, value: T): Attribute => ({ name, form, value });

export const attribute = {
  address: inForm<number>(DW_FORM.addr),
  byte: inForm<number>(DW_FORM.data1),
  expression: inForm<SectionWriter>(DW_FORM.exprloc),
  flag: (name: number): Attribute => ({ name, form: DW_FORM.flag_present, value: 0 }),
  inlineString: inForm<string>(DW_FORM.string),
  /** One expression, or the offset of a list. */
  location: (value: SectionWriter | number): Attribute =>
    inForm(typeof value === 'number' ? DW_FORM.sec_offset : DW_FORM.exprloc)(DW_AT.location, value),
  number: inForm<number>(DW_FORM.udata),
  /** An offset in the unit, or a function that writes one. */
  reference: inForm<number | (() => void)>(DW_FORM.ref4),
  sectionOffset: inForm<number>(DW_FORM.sec_offset),
  string: inForm<string>(DW_FORM.strp),
};

export function writeValue(output: DebugOutput, { form, value }: Attribute): void {
  const { info } = output;
  if (typeof value === 'function') value();
  else if (typeof value === 'object') writeCountedExpression(info, value);
  else if (typeof value === 'string') form === DW_FORM.strp ? info.u32(output.string(value)) : info.cString(value);
  else if (form === DW_FORM.addr) info.address(value);
  else if (form === DW_FORM.udata) info.uleb(value);
  else if (form === DW_FORM.data1) info.u8(value);
  else if (form !== DW_FORM.flag_present) info.u32(value);
}
