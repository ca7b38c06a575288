import { readFileSync } from 'node:fs';
import { basename, delimiter, dirname, join } from 'node:path';
import { cliPath, compileWasm, fixture, output, tempFolder, tool } from '../support/index.js';

export const stock = () => compileWasm('hosts/stock.c', { flags: ['-mbulk-memory'] });
export const tally = () =>
  compileWasm('hosts/tally.c', { linkFlags: ['-nostdlib', '-Wl,--no-entry,--export-table,--growable-table'] });

/** `file:line` of the line that ends in the comment `mark`. */
export function at(mark, source = 'hosts/stock.c') {
  const lines = readFileSync(fixture(source), 'utf8').split('\n');
  return `${basename(source)}:${lines.findIndex((line) => line.endsWith(`// ${mark}`)) + 1}`;
}

/** An environment with the engine's command on PATH. No registry has iwasm, which has to be there already. */
export const withEngine = (name) => ({
  PATH: dirname(tool(name === 'iwasm' ? name : `${name}/${name}`)) + delimiter + process.env.PATH,
});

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
