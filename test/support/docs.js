// The manual's examples, for the tests that run them.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { root } from './files.js';

/** `path` counts from the checkout. */
export const page = (path) => readFileSync(join(root, path), 'utf8');

/** The text of each fenced block in that language. */
export function codeBlocks(path, language) {
  const blocks = page(path).matchAll(/^```(\w*)\n(.*?)^```$/gms);
  return [...blocks].filter(([, tag]) => tag === language).map(([, , text]) => text);
}
