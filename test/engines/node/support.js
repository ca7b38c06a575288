import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { commandFile, compileWasm, output, redwarf, tempFolder, tool } from '../../support/index.js';
import { launchOn } from '../../support/launch.js';

/** The Node that runs the tests, and each later one that we list. */
export const NODES = {
  'this Node': process.execPath,
  ...Object.fromEntries(['node22', 'node24', 'node26'].map((name) => [name, tool(name)])),
};

/** Runs `redwarf debug` on Node and returns all that it printed. */
export function debugOnNode(module, commands, { flags = [], args = [], ...options } = {}) {
  const { stdout, stderr } = redwarf(
    ['debug', module, ...flags, '--batch', commandFile(commands), '--', ...args],
    options,
  );
  return stdout + stderr;
}

/** The arguments with which Node runs a module as `redwarf debug` would. */
export async function hostArguments(modulePath, request = {}) {
  return (await launchOn('node', modulePath, request)).args;
}

export function assemble(text, flags = []) {
  const path = join(tempFolder(), 'module.wat');
  writeFileSync(path, text);
  output('wabt/wat2wasm', [...flags, '--debug-names', path, '-o', `${path}.wasm`]);
  return `${path}.wasm`;
}

/** A build of `counter.c` whose global and whose `bump` have names of their own. */
export function counter(name, { flags = [], linkFlags = [] } = {}) {
  return compileWasm('node/counter.c', {
    flags: [`-DCOUNT=${name}_count`, `-DBUMP=${name}_bump`, ...flags],
    linkFlags: ['-nostdlib', '-Wl,--no-entry', ...linkFlags],
  });
}

/** Node finds `redwarf/register` as the package's own name, from a folder inside it. */
export const REGISTER = ['--import', 'redwarf/register'];

/** The values that GDB's `print` gave, in order. */
export const printed = (text) => Array.from(text.matchAll(/^\$\d+ = (.*)$/gm), ([, value]) => value);
