// Builds that `compileWasm` does not make: split DWARF, packages and AssemblyScript.
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { cached, compileWasm, fixture, output, root } from '../support/index.js';

export const SHAPES = ['inputs/shapes.c', 'inputs/area.c'];
export const FREESTANDING = ['-nostdlib', '-Wl,--export=walk'];

/** `tiny.cpp`, without a C library. */
export const buildTiny = (flags, options = {}) =>
  compileWasm('inputs/tiny.cpp', { target: 'wasm32', flags, linkFlags: FREESTANDING, ...options });

/** The package of the `.dwo` files beside a module. */
export const packageOf = (module) =>
  cached('package.dwp', [readFileSync(module)], (path) => {
    output('llvm-dwp', ['-e', module, '-o', path], { cwd: dirname(module) });
  });

/** `collatz.wasm`, with its source map beside it. */
export function buildAssemblyScript() {
  const source = fixture('inputs/collatz.as.ts');
  const compiler = join(root, 'node_modules/assemblyscript/bin/asc.js');
  const flags = ['--debug', '--sourceMap', '--runtime', 'stub'];
  return cached('collatz.wasm', [readFileSync(source), flags], (path) => {
    output(process.execPath, [compiler, 'collatz.as.ts', ...flags, '-o', path], { cwd: dirname(source) });
  });
}
