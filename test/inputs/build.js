// Builds that `compileWasm` does not make: split DWARF, packages and AssemblyScript.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { cached, compileWasm, fixture, output, root, tempFolder } from '../support/index.js';

/** Without a C library, so that the module imports nothing. */
export const buildAlone = (sources, flags = [], { linkFlags = [], ...options } = {}) =>
  compileWasm(
    sources.map((name) => `inputs/${name}`),
    { target: 'wasm32', flags, linkFlags: ['-nostdlib', ...linkFlags], ...options },
  );

export const buildShapes = (flags, options) => buildAlone(['shapes.c', 'area.c'], flags, options);

export const buildTiny = (flags, options = {}) =>
  buildAlone(['tiny.cpp'], flags, { linkFlags: ['-Wl,--export=walk'], ...options });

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

/** `cells.wasm` and its source map, by the Binaryen that comes with AssemblyScript: wabt knows no GC types. */
export function buildCells() {
  const source = fixture('inputs/cells.wat');
  const assembler = join(root, 'node_modules/binaryen/bin/wasm-as');
  const flags = ['-g', '--enable-gc', '--enable-reference-types', '--source-map-url', 'cells.wasm.map'];
  return cached('cells.wasm', [readFileSync(source), flags], (path) => {
    output(process.execPath, [assembler, source, ...flags, '--source-map', `${path}.map`, '-o', path]);
  });
}

/** A new folder with these files, each given as bytes or as the path to copy. Returns the first one's path. */
export function laidOut(files) {
  const folder = tempFolder();
  for (const [name, contents] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), typeof contents === 'string' ? readFileSync(contents) : contents);
  }
  return join(folder, Object.keys(files)[0]);
}
