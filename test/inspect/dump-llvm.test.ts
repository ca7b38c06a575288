import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { dump } from '../../dist/src/inspect/index.js';
import { differences, entriesByLlvm, ourEntries, ourRows, rowsByLlvm } from './llvm-dump.js';
import { corpusModules, freestanding } from './modules.js';

const builds = [
  ['DWARF 2', { flags: ['-gdwarf-2'], opt: 'O1' }],
  ['DWARF 4 with type units', { flags: ['-gdwarf-4', '-fdebug-types-section'] }],
  ['DWARF 5', { flags: ['-gdwarf-5'], opt: 'O2' }],
  ['wasm64', { target: 'wasm64', opt: 'O2' }],
].map(([name, options]) => [name, freestanding(['inspect/shapes.cpp', 'inspect/trap.c'], options)]);

test.each([...builds, ...corpusModules()])('%s: the dump agrees with llvm-dwarfdump', (_, path) => {
  const dumped = dump(readFileSync(path));
  const entries = entriesByLlvm(path);
  expect(entries.length).toBeGreaterThan(5);
  expect(differences(ourEntries(dumped), entries)).toEqual([]);
  expect(differences(ourRows(dumped), rowsByLlvm(path))).toEqual([]);
});
