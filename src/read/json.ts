import { InputError, type InputKind } from './errors.js';

/** V8's longest string. */
const MAX_BYTES = 2 ** 29 - 24;
const UNPLACED = /is not valid JSON$/;

function failsOnToken(text: string): boolean {
  try {
    JSON.parse(text);
    return false;
  } catch (error) {
    return UNPLACED.test((error as Error).message);
  }
}

/** V8 gives no position for an unexpected token; it ends the shortest prefix that fails in the same way. */
function errorPosition(text: string, message: string): number {
  if (!UNPLACED.test(message)) return Number(/ at position (\d+)/.exec(message)?.[1] ?? text.length);
  let [good, bad] = [0, text.length];
  while (bad - good > 1) {
    const middle = (good + bad) >>> 1;
    if (failsOnToken(text.slice(0, middle))) bad = middle;
    else good = middle;
  }
  return good;
}

/** Parses UTF-8 JSON, with or without a byte order mark. A syntax error is named by line and column. */
export function parseJson(bytes: Uint8Array, input: InputKind): unknown {
  if (bytes.length > MAX_BYTES) throw new InputError('JSON of 512 MiB or more cannot be read', input);
  const text = new TextDecoder().decode(bytes);
  try {
    return JSON.parse(text);
  } catch (error) {
    const { message } = error as Error;
    const position = errorPosition(text, message);
    const lines = text.slice(0, position).split('\n');
    const cause = UNPLACED.test(message)
      ? `Unexpected ${JSON.stringify(text[position])}`
      : message.replace(/( in JSON)? at position.*/s, '');
    const place = `line ${lines.length}, column ${lines[lines.length - 1].length + 1}`;
    throw new InputError(`not valid UTF-8 JSON at ${place}: ${cause}`, input);
  }
}
