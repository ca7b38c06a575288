import { hex } from '../read/errors.js';

/** Turns a table of DWARF constants into a function from a number to its name in the standard. */
export function speller(prefix: string, table: Readonly<Record<string, number>>): (value: number) => string {
  const names = new Map(Object.entries(table).map(([name, value]) => [value, `${prefix}_${name}`]));
  return (value) => names.get(value) ?? `${prefix}_${hex(value)}`;
}

export function bytesText(bytes: Uint8Array): string {
  return `<${Array.from(bytes, (byte) => byte.toString(16).padStart(2, '0')).join(' ')}>`;
}
