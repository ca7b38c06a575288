import { readFileSync } from 'node:fs';
import { basename, delimiter, dirname } from 'node:path';
import { compileWasm, fixture, tool } from '../support/index.js';

export const stock = (opt = 'O0') => compileWasm('hosts/stock.c', { opt });

/** `file:line` of the line that ends in the comment `mark`. */
export function at(mark, source = 'hosts/stock.c') {
  const lines = readFileSync(fixture(source), 'utf8').split('\n');
  return `${basename(source)}:${lines.findIndex((line) => line.endsWith(`// ${mark}`)) + 1}`;
}

/** An environment with the engine's command on PATH. No registry has iwasm, which has to be there already. */
export const withEngine = (name) => ({
  PATH: dirname(tool(name === 'iwasm' ? name : `${name}/${name}`)) + delimiter + process.env.PATH,
});
