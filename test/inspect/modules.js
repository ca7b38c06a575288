import { readFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { coreModules } from '../../dist/src/read/wasm/component.js';
import { compileWasm, corpusFiles, tempFolder } from '../support/index.js';

/** Compiles fixtures that need no libc, and exports all their functions. */
export function freestanding(sources, { flags = [], target = 'wasm32', ...options } = {}) {
  const linkFlags = ['-nostdlib', '-Wl,--no-entry', '-Wl,--export-dynamic'];
  return compileWasm(sources, {
    ...options,
    target,
    prefix: '/src',
    flags: ['-fvisibility=default', ...flags],
    linkFlags,
  });
}

/** `[name, path]` of each core module of the corpus that has DWARF. LLVM needs a component's in a file of its own. */
export function corpusModules() {
  return corpusFiles().flatMap((path) =>
    coreModules(readFileSync(path))
      .filter((module) => module.custom('.debug_info'))
      .map(({ fileOffset, bytes }) => [basename(path), fileOffset === 0 ? path : saved(basename(path), bytes)]),
  );
}

const uleb = (value) => (value < 0x80 ? [value] : [(value & 0x7f) | 0x80, ...uleb(value >> 7)]);

/** A component that holds these core modules, and nothing else. */
export function componentOf(...modules) {
  const sections = modules.flatMap((module) => [Uint8Array.of(1, ...uleb(module.length)), module]);
  return Buffer.concat([Uint8Array.of(0, 0x61, 0x73, 0x6d, 0x0d, 0, 1, 0), ...sections]);
}

/** Writes bytes, or else JSON, to a new file. */
export function saved(name, contents) {
  const path = join(tempFolder(), name);
  writeFileSync(path, contents instanceof Uint8Array ? contents : JSON.stringify(contents));
  return path;
}
