import { readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { cliPath, compileWasm, fixture, output, pathWithEngine, tempFolder } from '../support/index.js';

export const stock = () => compileWasm('hosts/stock.c', { flags: ['-mbulk-memory'] });
export const tally = () =>
  compileWasm('hosts/tally.c', { linkFlags: ['-nostdlib', '-Wl,--no-entry,--export-table,--growable-table'] });

/** `file:line` of the line that ends in the comment `mark`. */
export function at(mark, source = 'hosts/stock.c') {
  const lines = readFileSync(fixture(source), 'utf8').split('\n');
  return `${basename(source)}:${lines.findIndex((line) => line.endsWith(`// ${mark}`)) + 1}`;
}

export const withEngine = (name) => ({ PATH: pathWithEngine(name) });

const made = new Map();

/** The path of what `redwarf instrument` writes. */
export function instrumented(module, channel = 'wasi') {
  if (!made.has(module + channel)) {
    const path = join(tempFolder(), 'debuggable.wasm');
    output(process.execPath, [
      cliPath,
      'instrument',
      module,
      '-o',
      path,
      ...(channel === 'wasi' ? [] : ['--channel', channel]),
    ]);
    made.set(module + channel, path);
  }
  return made.get(module + channel);
}
