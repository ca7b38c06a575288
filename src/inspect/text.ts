/** Names come from the input, so their control characters must not reach a terminal or break a line in two. */
export function printable(text: string): string {
  return text.replace(/\p{Cc}/gu, (character) => `\\x${character.charCodeAt(0).toString(16).padStart(2, '0')}`);
}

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
