// Macros, indexes and files that are no modules, held against llvm-dwarfdump.
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { dump, formatDump } from '../../dist/src/index.js';
import { buildShapes, buildTiny, laidOut, packageOf } from '../inputs/build.js';
import { translated } from '../inputs/translated.js';
import { output, redwarf, run } from '../support/index.js';

const dumped = (path, options) => dump(readFileSync(path), { strict: true, ...options });
const byLlvm = (path, flag, pattern) =>
  Array.from(run('llvm-dwarfdump', [flag, path]).stdout.matchAll(pattern), (match) => match.slice(1));
const rowsOf = (path, section) => dumped(path).indexes.find((index) => index.section === section).rows;
const asElf = (module) => laidOut({ 'out.elf': translated(module).elf });

test.each([
  ['DWARF 4', () => buildShapes(['-gdwarf-4', '-fdebug-macro'])],
  ['DWARF 5', () => buildShapes(['-gdwarf-5', '-fdebug-macro'])],
  ['our output', () => asElf(buildShapes(['-fdebug-macro']))],
])('the macros of %s', (_, build) => {
  const path = build();
  const ours = dumped(path).macros.flatMap(({ macros }) => macros.filter(({ kind }) => !kind.endsWith('file')));
  expect(ours.map(({ kind, line, text }) => [kind, `${line}`, text])).toEqual(
    byLlvm(path, '--debug-macro', /_(define|undef)\w* - lineno: (\d+) macro: (.*)/g),
  );
  expect(formatDump(dumped(path, { name: 'SCALED' }))).toContain(
    'shapes.c"\n  define line 2 "SCALED(x) ((x) * SIDES)"\n',
  );
});

describe('indexes', () => {
  test.each([
    ['a module', () => buildShapes(['-gdwarf-aranges'])],
    ['our output', () => asElf(buildShapes())],
  ])('the address ranges of %s', (_, build) => {
    const theirs = byLlvm(build(), '--debug-aranges', /^\[(0x\w+), (0x\w+)\)/gm).map((pair) => pair.map(Number));
    expect(rowsOf(build(), '.debug_aranges').map(({ from, to }) => [from, to].map(Number))).toEqual(theirs);
  });

  test.each([
    ['-gpubnames', 'pubnames'],
    ['-ggnu-pubnames', 'gnu-pubtypes'],
  ])('the names of %s', (flag, part) => {
    const path = buildShapes(['-gdwarf-4', flag]);
    const theirs = byLlvm(path, `--debug-${part}`, /^(0x\w+) .*"(.*)"$/gm);
    expect(rowsOf(path, `.debug_${part.replace('-', '_')}`).map(({ name, entry }) => [entry, name])).toEqual(
      theirs.map(([entry, name]) => [Number(entry), name]),
    );
  });

  test('each name of .debug_names leads to an entry of that name', () => {
    const path = buildShapes(['-gdwarf-5', '-gpubnames']);
    const entries = dumped(path).units.flatMap(({ entries }) => entries);
    const nameAt = (at) =>
      entries.find(({ offset }) => offset === at).attributes.find(({ name }) => name === 'DW_AT_name');
    const rows = rowsOf(path, '.debug_names');
    expect(rows.map(({ unit, entry }) => JSON.parse(nameAt(unit + entry).value))).toEqual(rows.map(({ name }) => name));
    expect(rows.map(({ name }) => [name])).toEqual(byLlvm(path, '--debug-names', /String: \w+ "(.*)"/g));
    expect(dumped(path, { stable: true })).not.toHaveProperty('indexes');
  });
});

describe.each([4, 5])('split DWARF %i, without its module', (version) => {
  const module = buildTiny([`-gdwarf-${version}`, '-gsplit-dwarf', '-mllvm', '-generate-type-units'], { opt: 'O2' });

  test.each([join(dirname(module), 'tiny.dwo'), packageOf(module)])('file %# has the names that LLVM finds', (path) => {
    const attributes = dumped(path).units.flatMap(({ entries }) => entries.flatMap(({ attributes }) => attributes));
    const names = attributes.filter(({ name }) => name === 'DW_AT_name').map(({ value }) => value);
    expect(names.sort()).toEqual(
      byLlvm(path, '--all', /DW_AT_name\t\((".*")\)/g)
        .flat()
        .sort(),
    );
    expect(attributes).toContainEqual(expect.objectContaining({ name: 'DW_AT_low_pc', value: '(in the module)' }));
  });
});

test('compressed ELF sections read as plain ones', () => {
  const plain = asElf(buildShapes(['-fdebug-macro']));
  output('llvm-objcopy', ['--compress-debug-sections=zlib', plain, `${plain}.z`]);
  expect(output('readelf', ['-tW', `${plain}.z`])).toContain('COMPRESSED');
  expect(redwarf(['dump', `${plain}.z`]).stdout).toBe(formatDump(dumped(plain)));
});
