// Small Node projects around fixtures/applications/shelf.c, and sessions on them.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { commandFile, compileWasm, fixture, redwarf, tempFolder, tool } from '../support/index.js';

const SOURCE = fixture('applications/shelf.c');

/** The line at which `parse` has done its work. */
export const SHELVED = `shelf.c:${readFileSync(SOURCE, 'utf8').split('// shelved')[0].split('\n').length}`;

/** A build whose globals are `NAME_total` and `NAME_label`. */
export function shelf(name, { flags = [], linkFlags = [], more = [] } = {}) {
  return compileWasm([SOURCE, ...more], {
    flags: [`-DSHELF=${name}`, ...flags],
    linkFlags: ['-nostdlib', '-Wl,--no-entry', ...linkFlags],
  });
}

const LOADER = `const { readFileSync } = require('node:fs');
exports.compile = (name) => new WebAssembly.Module(readFileSync(\`\${__dirname}/dist/\${name}.wasm\`));
exports.load = (name, imports) => new WebAssembly.Instance(exports.compile(name), imports).exports;`;

/** A folder with these files, `dist/left.wasm`, and `shelf.cjs` to load such modules. */
export function project(files) {
  const folder = tempFolder("an application's ");
  const all = { 'shelf.cjs': LOADER, 'dist/left.wasm': readFileSync(shelf('left')), ...files };
  for (const [name, contents] of Object.entries(all)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), contents, { mode: 0o755 });
  }
  return folder;
}

/** All that `redwarf debug` prints, when it is started in `cwd`. */
export function debug(cwd, subject, commands, binary = 'gdb') {
  const { stdout, stderr } = redwarf(
    ['debug', '--debugger', tool(binary), '--batch', commandFile(commands), ...subject],
    { cwd, env: { NO_COLOR: '1' } },
  );
  return stdout + stderr;
}

/** CommonJS that has the functions of `shelf.cjs`. */
export const script = (code) => `const { compile, load } = require('./shelf.cjs');\n${code}`;

/** What GDB's watchpoints reported, in order. */
export const newValues = (text) => Array.from(text.matchAll(/^New value = (?:\(.*\) )?(.*)$/gm), ([, value]) => value);
