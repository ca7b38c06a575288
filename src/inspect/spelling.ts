import { Cursor } from '../read/cursor.js';
import { DW_FORM } from '../read/dwarf/constants.js';
import type { Attribute } from '../read/dwarf/entry.js';
import type { Unit } from '../read/dwarf/unit.js';
import { hex } from '../read/errors.js';

/** Turns a table of DWARF constants into a function from a number to its name in the standard. */
export function speller(prefix: string, table: Readonly<Record<string, number>>): (value: number) => string {
  const names = new Map(Object.entries(table).map(([name, value]) => [value, `${prefix}_${name}`]));
  return (value) => names.get(value) ?? `${prefix}_${hex(value)}`;
}

export function bytesText(bytes: Uint8Array): string {
  return `<${Array.from(bytes, (byte) => byte.toString(16).padStart(2, '0')).join(' ')}>`;
}

/** In decimal, with all its 64 bits. */
export function constantText(unit: Unit, { form, value, start, end }: Attribute): string {
  if (form === DW_FORM.data16) return bytesText(unit.cursor.bytes.subarray(start, end));
  if (Number.isSafeInteger(value) || start === end) return `${value}`;
  const cursor = new Cursor(unit.cursor.bytes, unit.cursor.label, start, end);
  if (form === DW_FORM.data8) return `${cursor.bigU64()}`;
  return `${form === DW_FORM.sdata ? cursor.bigSleb() : cursor.bigUleb()}`;
}
