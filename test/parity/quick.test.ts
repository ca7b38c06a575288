// A part of `npm run parity`, on the Node engine.
import { describe, expect, test } from 'vitest';
import { commandFile, fixture, redwarf } from '../support/index.js';
import { compare } from './compare.js';
import { programName, programPaths, QUICK_PROGRAMS, wasmBuild } from './programs.js';
import { describe as describeResult, tally } from './report.js';

async function expectAllRight(name, settings, withheld = []) {
  const path = programPaths().find((candidate) => programName(candidate) === name);
  const { results } = await compare(path, settings);
  const faults = results.filter(({ verdict }) => verdict === 'missing' || verdict === 'wrong').map(describeResult);
  expect(faults).toEqual(withheld.map((name) => expect.stringMatching(`missing: .* variable ${name} .*optimized out`)));
  expect(tally(results).right).toBeGreaterThan(10);
}

describe.each(['gdb', 'gdb18'])('%s shows what it shows of the native build', (name) => {
  test.each(QUICK_PROGRAMS)('%s at -O0', (program) => expectAllRight(program, { debugger: name }));
});

test('pointers compare with the address of any type', () => expectAllRight('geometry', {}));

// The first two each have a constant part that is right here, but that a callee could have changed.
test.each([
  ['packet', 'a struct whose last pieces are gone', ['summary']],
  ['tokenizer', 'an array that memset cleared', ['tokens']],
  ['pixels', 'vectors in locals', []],
  ['search_tree', 'inlined frames', []],
])('%s at -O2: %s', (program, _, withheld) => expectAllRight(program, { opt: 'O2' }, withheld));

test('a condition follows a pointer in a Wasm local before any other stop', () => {
  const commands = commandFile(['break pixels.c:28 if layer->opacity == 0.5', 'run', 'print layer->colour']);
  const { stdout } = redwarf(['debug', wasmBuild(fixture('parity/pixels.c'), 'O2'), '--batch', commands]);
  expect(stdout).toContain('$1 = {0, 0.5, 1, 1}');
});
