// Bad input costs only itself, and is reported.
import { readFileSync, writeFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { dump, formatDump, lookup } from '../../dist/src/index.js';
import { DW_OP } from '../../dist/src/read/dwarf/constants.js';
import { assemble } from '../../dist/src/wasm/wabt.js';
import { redwarf } from '../support/index.js';
import { identityMap } from '../support/maps.js';
import { buildShapes, laidOut } from './build.js';
import { entry, expression, littleEndian, to, unitOf } from './hand-built.js';
import { printed } from './routes.js';
import { translated } from './translated.js';
import { componentOf, sectionsOf, wasmFile, withSections } from './wasm-file.js';

const ENDLESS = Array(10_000).fill(0x80);
const HUGE = [0xff, 0xff, 0xff, 0xff, 0x0f];
const SECTION = { type: 1, import: 2, function: 3, global: 6, code: 10 };

const bare = await assemble('(module (memory 1) (func $work (param i32) nop nop nop))');
const int = entry('base_type', { label: 'int', name: 'int', byte_size: 4, encoding: 5 });
const constant = (name, more) => entry('variable', { name, type: to('int'), const_value: 7, ...more });
const global = (name, type) =>
  entry('variable', { name, type: to(type), location: expression(DW_OP.addr, ...littleEndian(64, 4)) });
const work = (more, children) =>
  entry('subprogram', { low_pc: ['addr', littleEndian(2, 4)], high_pc: 5, ...more }, children);
const nested = (tag, depth) => Array.from({ length: depth }).reduce((inner) => [entry(tag, { name: 'n' }, inner)], []);
const chain = (tag, length) =>
  Array.from({ length }, (_, i) => entry(tag, { label: `t${i}`, type: to(i + 1 < length ? `t${i + 1}` : 'int') }));

describe('the rest of a unit stays readable in GDB beside', () => {
  test.each([
    ['a typedef of itself', [entry('typedef', { label: 'a', name: 'a', type: to('a') }), global('bad', 'a')]],
    ['a pointer to itself', [entry('pointer_type', { label: 'a', type: to('a') }), global('bad', 'a')]],
    ['an array of itself', [entry('array_type', { label: 'a', type: to('a') }, []), global('bad', 'a')]],
    [
      'qualifiers of each other',
      [
        entry('const_type', { label: 'a', type: to('b') }),
        entry('volatile_type', { label: 'b', type: to('a') }),
        global('bad', 'a'),
      ],
    ],
    ['a function that is its own origin', [work({ label: 'a', abstract_origin: to('a') })]],
    ['a variable that is its own declaration', [constant('bad', { label: 'a', specification: to('a') })]],
    ['a reference past the end', [constant('bad', { type: ['ref4', HUGE.slice(0, 4)] })]],
    ['a string that is not there', [constant(['strp', HUGE.slice(0, 4)])]],
    ['an expression that loops', [work({}, [constant('bad', { location: expression(DW_OP.skip, 0xfd, 0xff) })])]],
    ['a unit within the unit', [entry('compile_unit', { language: 4 }, [])]],
    ['a tag of 0', [entry(0)]],
    ['an attribute with a huge number', [constant('bad', { [2 ** 48]: 1 })]],
    ['an endless number', [constant('bad', { decl_line: ['udata', ENDLESS] })]],
    ['a block of 4 GB', [constant('bad', { location: ['exprloc', HUGE] })]],
    ['a chain of 3,000 pointers', [...chain('pointer_type', 3000), global('long', 't0')]],
    ['namespaces 5,000 deep', nested('namespace', 5000)],
  ])('%s', (_, entries) => {
    const module = withSections(bare, unitOf([int, constant('sound'), ...entries]));
    const result = translated(module);
    expect(printed(result.gdb(['maint expand-symtabs', 'print sound']))).toEqual(['7']);
    expect(result.dwarfdump('--name', 'sound')).toContain('DW_AT_const_value');
    expect(formatDump(dump(module, { stable: true }))).toContain('"sound"');
    expect(lookup(module, [3], { kind: 'code', variables: true }).results).toHaveLength(1);
  });
});

test.each([
  ['an endless number', [constant('bad', { decl_line: ['udata', ENDLESS] })], /\.debug_info at 0x\w+: .*LEB/],
  ['deep nesting', nested('namespace', 501), /nested more than 500 deep/],
  ['a reference past the end', [constant('bad', { type: ['ref4', HUGE.slice(0, 4)] })], /leads to no entry/],
  ['a cycle', [constant('bad', { label: 'a', specification: to('a') })], /references form a cycle/],
])('%s is reported, and strict refuses it', (_, entries, message) => {
  const module = withSections(bare, unitOf([int, ...entries]));
  expect(translated(module).lost).toEqual({ damaged: [expect.stringMatching(message)] });
  expect(() => translated(module, { strict: true })).toThrow(message);
});

describe('the first of two units', () => {
  const module = readFileSync(buildShapes(['-gdwarf-4']));
  const damaged = (section, at, bytes) => {
    const sections = sectionsOf(Buffer.from(module));
    sections.find(({ name }) => name === section).data.set(bytes, at);
    return wasmFile(sections);
  };
  const questions = ['info scope area', 'info line area.c:7', 'ptype calls'];
  const sound = translated(module).gdb(questions);

  test.each([
    ['has an unknown version', '.debug_info', 4, [9]],
    ['has no abbreviations', '.debug_info', 6, HUGE.slice(0, 4)],
    ['has an unknown entry', '.debug_info', 38, ENDLESS.slice(0, 20)],
    ['has a line table of an unknown version', '.debug_line', 4, [9]],
    ['has a line range of 0', '.debug_line', 14, [0]],
  ])('%s, and the second is whole', (_, section, at, bytes) => {
    const result = translated(damaged(section, at, bytes));
    expect(result.lost.damaged).toContainEqual(expect.stringMatching(/^\.debug_\w+ at 0x/));
    expect(sound).toMatch(/Symbol result.*Line 7 of.*type = int/s);
    expect(result.gdb(questions)).toBe(sound);
  });

  test('is damaged, and --strict fails in one line and leaves the old output', () => {
    const path = laidOut({ 'app.wasm': damaged('.debug_info', 4, [9]) });
    writeFileSync(`${path}.elf`, 'old');
    const input = JSON.stringify(identityMap(module));
    const { status, stderr } = redwarf(['transform', path, '--map', '-', '-o', `${path}.elf`, '--strict'], { input });
    expect([status, readFileSync(`${path}.elf`, 'utf8')]).toEqual([1, 'old']);
    expect(stderr).toMatch(/^redwarf: .*app.wasm: .*\.debug_info at 0x0: unknown DWARF version 9\)\n$/);
  });
});

describe('a module is refused, with the place', () => {
  const map = identityMap(bare);
  const withSection = (id, data) =>
    wasmFile([...sectionsOf(bare).filter((section) => section.id !== id), { id, data }]);

  test.each([
    ['cut short', bare.subarray(0, 30), /at 0x/],
    ['of 4 billion bodies', withSection(SECTION.code, HUGE), /at 0x/],
    ['of 4 billion imports', withSection(SECTION.import, HUGE), /at 0x/],
    ['with an endless count', withSection(SECTION.code, ENDLESS), /at 0x/],
    ['in components 101 deep', Array.from({ length: 102 }).reduce((inner) => componentOf([inner]), bare), /100 deep/],
  ])('%s', (_, module, message) => {
    expect(() => translated(module, { map })).toThrow(expect.objectContaining({ name: 'InputError' }));
    expect(() => translated(module, { map })).toThrow(message);
  });
});
