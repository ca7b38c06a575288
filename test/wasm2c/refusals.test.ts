import { readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { compileWasm, output, redwarf, tempFolder } from '../support/index.js';
import { cli, embed, LIBRARY, WABT } from './build.js';

/** The library with one edit to its source. */
function variant(from, to) {
  const path = join(tempFolder(), 'library.c');
  writeFileSync(path, readFileSync(LIBRARY, 'utf8').replace(from, to));
  return compileWasm(path, { linkFlags: ['-nostdlib', '-Wl,--no-entry'] });
}

function expectRefusal(wasm, compiled, complaint, flags = []) {
  const before = readFileSync(compiled);
  const { status, stderr } = redwarf(['attach', wasm, compiled, '-o', compiled, ...flags]);
  expect(stderr).toMatch(complaint);
  expect(stderr).toMatch(/^redwarf: [^\n]*\n$/);
  expect(stderr).toContain(compiled);
  expect(status).toBe(1);
  expect(readFileSync(compiled).equals(before)).toBe(true);
}

const built = embed();

test.each([
  ['an operator', 'value * factor', 'value + factor', /made from another module: .*bank\.c:\d+ has .* in scale/],
  ['a string', '"Grace"', '"Grant"', /made from another module: .* is not the module's data/],
  [
    'a function',
    '{halve, negate}',
    '{halve, halve}',
    /made from another module: .* has 8 functions, and the module has 7/,
  ],
])('a module that differs in %s is refused', (_, from, to, complaint) => {
  expectRefusal(variant(from, to), built.program, complaint);
});

test.each([
  ['gcc', 'value * factor', 'value * factor + 1', /bank\.c does not define \w+ at line \d+: build it again/],
  ['gcc', '"Grace"', '"Grant"', /is not the module's data/],
  ['clang', 'value * factor', 'value + factor', /bank\.c has another checksum/],
])('%s: an executable that is older than its C is refused (%s to %s)', (cc, from, to, complaint) => {
  const { folder, program } = embed({ cc });
  const wasm = variant(from, to);
  output(WABT['1.0.40'], [wasm, '-n', 'bank', '-o', join(folder, 'bank.c')]);
  expectRefusal(wasm, program, complaint);
});

test('C that has moved is asked for, and gives the same result', () => {
  const { folder, program, wasm } = embed();
  const attach = (...flags) => {
    const out = join(tempFolder(), 'out');
    cli(['attach', wasm, program, '-o', out, ...flags]);
    return output('sha256sum', [], { input: readFileSync(out) });
  };
  const expected = attach();
  const elsewhere = tempFolder();
  renameSync(join(folder, 'bank.c'), join(elsewhere, 'bank.c'));
  expectRefusal(wasm, program, /the generated C is no longer at .*bank\.c: .*--generated-c/);
  expect(attach('--generated-c', elsewhere)).toBe(expected);
  expect(attach('--prefix-map', `${folder}=${elsewhere}`)).toBe(expected);
  renameSync(join(elsewhere, 'bank.c'), join(elsewhere, 'renamed.c'));
  expect(attach('--generated-c', join(elsewhere, 'renamed.c'))).toBe(expected);
  expectRefusal(wasm, program, /is not the output of wasm2c/, ['--generated-c', LIBRARY]);
});

test('a file without the DWARF that is needed says how to get it', () => {
  const copy = join(tempFolder(), 'copy');
  output('strip', [built.program, '-o', copy]);
  expectRefusal(built.wasm, copy, /no address map: compile .* with -g, and attach before you strip/);
  cli(['attach', built.wasm, built.program, '-o', copy]);
  expectRefusal(built.wasm, copy, /already has a module's source-level DWARF/);
  expectRefusal(built.wasm, embed({ flags: ['-gsplit-dwarf'] }).program, /without -gsplit-dwarf/);
  expectRefusal(built.wasm, built.program, /--instance nothing: the file has 0/, ['--instance', 'nothing']);
});
