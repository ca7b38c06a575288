import { printable } from '../read/printable.js';

export { printable };

export function joinLines(lines: Iterable<string>): string {
  let text = '';
  for (const line of lines) text += `${printable(line)}\n`;
  return text;
}

export function signed(value: number | bigint): string {
  return value < 0 ? `${value}` : `+${value}`;
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}
