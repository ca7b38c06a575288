import { pipeline } from 'node:stream/promises';
import { joinLines } from '../inspect/text.js';

/** Writes to standard output as the pieces are made. A reader that has seen enough, such as `head`, is no failure. */
export async function print(chunks: Iterable<string>): Promise<void> {
  await pipeline(chunks, process.stdout, { end: false }).catch((error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE') throw error;
  });
}

/** An object as JSON, with a line for each item of its lists, which may be lazy and longer than a string can be. */
export function* jsonChunks(object: object): Generator<string> {
  let opening = '{';
  for (const [key, value] of Object.entries(object)) {
    if (value === undefined) continue;
    yield `${opening}\n  ${JSON.stringify(key)}: `;
    opening = ',';
    if (typeof value !== 'object' || value === null || !(Symbol.iterator in value)) {
      yield JSON.stringify(value);
      continue;
    }
    let separator = '[';
    for (const item of value) {
      yield `${separator}\n    ${JSON.stringify(item)}`;
      separator = ',';
    }
    yield separator === '[' ? '[]' : '\n  ]';
  }
  yield '\n}\n';
}

export function warn(messages: string[]): void {
  process.stderr.write(joinLines(messages.map((message) => `warning: ${message}`)));
}
