import { decodeText } from '../cursor.js';
import { InputError } from '../errors.js';

/** Binaryen writes a byte that may not stand in an identifier as `\` and two hex digits. */
function unescaped(name: string): string {
  return name.replace(/(\\[\da-f]{2})+/gi, (run) =>
    decodeText(Uint8Array.from(run.split('\\').slice(1), (digits) => Number.parseInt(digits, 16))),
  );
}

/** The function names, by index, in what Emscripten's `--emit-symbol-map` writes: lines of `INDEX:NAME`. */
export function readSymbolMap(text: string): Map<number, string> {
  const names = new Map<number, string>();
  for (const [position, line] of text.split('\n').entries()) {
    const [, index, name] = /^(\d+):(.*)$/s.exec(line.trim()) ?? [];
    if (index) names.set(Number(index), unescaped(name));
    else if (line.trim()) throw new InputError(`line ${position + 1} of its symbol map is not INDEX:NAME`);
  }
  return names;
}
