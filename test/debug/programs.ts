// The programs in `fixtures/relay/` that need more than the default build.
import { readFileSync } from 'node:fs';
import { cached, compileWasm, fixture, output } from '../support/index.js';

export const workers = () =>
  compileWasm(['relay/workers.c', 'relay/thread_start.s'], {
    flags: ['-matomics', '-mbulk-memory'],
    linkFlags: ['-nostdlib', '-Wl,--no-entry,--import-memory,--export-memory,--shared-memory,--max-memory=1048576'],
  });

/** Only Debian's Rust has a standard library for WASI. */
export function rustCommand(name) {
  const source = fixture(name);
  return cached('command.wasm', [source, readFileSync(source)], (path) =>
    output('/usr/bin/rustc', ['--target=wasm32-wasi', '-g', source, '-o', path]),
  );
}

/** The number of the line that ends in a comment. */
export function lineOf(name, comment) {
  const lines = readFileSync(fixture(name), 'utf8').split('\n');
  const index = lines.findIndex((line) => line.endsWith(`// ${comment}`));
  if (index < 0) throw new Error(`${name} has no comment "${comment}"`);
  return index + 1;
}
