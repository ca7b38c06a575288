import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { GATE } from '../../dist/src/engines/shared/call-gate.js';
import { debugWasm } from '../debug/support.js';
import { compileWasm, output, root, tempFolder } from '../support/index.js';
import { answer, compareWithNative, lineOf } from './support.js';

const C = 'calls/signatures.c';
const print = (...expressions: string[]): string[] => expressions.map((expression) => `p ${expression}`);

/** What LLDB is asked too. It takes a tenth of a second for each. */
const SIGNATURES = print(
  'widen(-1, 255, -300, 65000, 1LL << 40) + narrow(200)',
  'many(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18)',
  '*largest(&small, in_table)',
  'rest("hello")',
  'operations.other(fp(3))',
  'swap(swap(pair)).x + spoil(pair)',
  'heavier(2, mixed)',
  'shift(big, 10)',
  'negate(lone)',
  'shorten(1, precise)',
  'total("idqsl", 1, 2.5, 1LL << 33, "four", word)',
);
const FOR_GDB = print(
  ...['is_green(GREEN)', 'halve(3)', 'blend(1, 2, 3, 4)', 'sum(table, 4)', 'length(0)', 'length((char *)(long)text)'],
  ...['apply(thrice, 4)', 'apply(&twice, 4)', '(*fp)(3)', 'choose(1)(5)', 'choose(0)', 'pair', 'count()'],
  ...['scale(floats, 1.5)', 'bump(bits)', 'loosen(tight)', 'flip(either).whole', 'rotate(z)', 'small > 5 && add(1, 1)'],
  'total("iiiiiiiidddddddddd", 1, 2, 3, 4, 5, 6, 7, 8, 1., 2., 3., 4., 5., 6., 7., 8., 9., .5f)',
  'total("di", total("i", add(1, 2)), length("abc"))',
);
const POINTERS = [
  ...print('fp == twice', 'fp != &twice', 'thrice == operations.other', 'fp == leaf', '$pc == main', '$nothing'),
  ...['set var fp = thrice', 'p fp(5)', 'p fp = twice'],
  ...print('&counter', 'in_table', 'text', '&buffer[3]', '&table', 'largest(&table[1], &small)'),
];
const METHODS = print(
  ...['p.moved(2).moved(3).dot(q)', 'pointer->grow().grow().x', 'p[1]', 'Point::origin()', 'geo::f(1.5)', 'geo::f(q)'],
  ...['geo::f("four")', 'skip(empty, 5)', 'take(counted)', 'alive', 'make(9).get()', 'shape->area(2)'],
  ...['named->letters(1)', 'letters_of(&square)', 'none && none->corners()', 'size_of(greeting(40))'],
);

test('the gate is what its source assembles to', () => {
  const [object, bytes] = ['gate.o', 'bytes'].map((name) => join(tempFolder(), name));
  const source = join(root, 'src/engines/shared/call-gate.s');
  output('llvm-mc', ['-triple=x86_64-linux-gnu', '-filetype=obj', source, '-o', object]);
  output('llvm-objcopy', [`--dump-section=gate=${bytes}`, object]);
  expect(GATE.toString('hex')).toBe(readFileSync(bytes, 'hex'));
});

describe.each([
  { binary: 'gdb', engine: 'node' },
  { binary: 'gdb18', engine: 'wasm2c' },
])('$binary on $engine', (setup) => {
  test('calls of C functions, and pointers', () => {
    const more = [
      ...['call keep("for good")', 'p printf("%d %s\\n", add(1, 2), text)', 'p upper(1, huge, 2)', 'p ticks(200000)'],
      ...['p depth()', 'p divide(1, 0)', 'p peek((int *)0xf0000000)', 'p depth()', 'p square(2)', 'p fp = leaf'],
      ...['break *operations.other', 'p apply(thrice, 7)', 'p add(1, 1)', 'bt', 'continue', 'delete'],
      ...[`break ${lineOf(C, 'in the leaf')}`, 'continue', 'p spoil(swap(*(struct pair *)table))', 'p values'],
      ...[`break ${lineOf(C, 'below an array')}`, 'continue', 'p add(2, 2)'],
      `break ${lineOf(C, 'in the loop')} if fp == twice && add(i, 1) == 4 && !strcmp(text, "buffered")`,
      ...['continue', 'p i', 'continue'],
    ];
    const session = compareWithNative(C, { ...setup, compared: [...SIGNATURES, ...FOR_GDB, ...POINTERS], more });
    const said = (command: string, nth = 0): string => answer(session, command, nth);
    expect(said(more[1])).toBe('3 buffered\n$ = 11');
    expect(said('p upper(1, huge, 2)')).toBe('$ = 12');
    // V8 collects garbage during this one.
    expect(said('p ticks(200000)')).toBe('$ = 200000');
    expect(said('p divide(1, 0)')).toMatch(/Wasm trap: division by zero.*restored the context/s);
    expect(said('p peek((int *)0xf0000000)')).toMatch(/Wasm trap: memory access out of bounds/);
    expect(said('p depth()', 1)).toBe(said('p depth()'));
    expect(said('p square(2)')).toMatch(/^Cannot call the function/);
    expect(said('p fp = leaf')).toMatch(/never takes that function's address/);
    expect(said('p add(1, 1)')).toBe('$ = 2');
    expect(said('bt')).toMatch(/#0 +thrice.*#1 .* apply .*<function called from gdb>\n#4 +stop_here.*#5 .* main/s);
    expect(said('p values')).toBe('$ = {5, 6, 7, 8}');
    expect(said('p add(2, 2)')).toMatch(/^redwarf: cannot call add: the innermost function has an array of variable/);
    expect(said('p i')).toBe('$ = 3');
    expect(session.stdout).toContain('leaf=112 visits=20 counter=1 kept=for good\n');
  });
});

test.each(['gdb', 'gdb18'])('%s calls methods and overloads', (binary) => {
  const compared = [...METHODS, ...print('p.at(0)', 'fixed.at(0)', 'reference.area(1)', 'apply(g, up(1))')];
  const more = ['call increment(n)', 'p n', 'p greeting(3)'];
  const session = compareWithNative('calls/methods.cpp', { binary, engine: 'node', compared, more });
  expect([answer(session, 'p n'), answer(session, 'p greeting(3)')]).toEqual(['$ = 2', '$ = "ooo"']);
});

test('LLDB calls C functions', () => {
  const more = [
    ...[
      'expression apply(thrice, upper(1, huge, 2))',
      'p square(1LL << 40)',
      'p lengthen(1.5)',
      'call keep("for good")',
    ],
    ...['p depth()', 'p divide(1, 0)', 'p depth()', 'breakpoint set -a fp', 'expr -i false -- apply(fp, 7)', 'bt 3'],
    ...['continue', 'breakpoint delete --force'],
    `breakpoint set -f signatures.c -l ${lineOf(C, 'in the loop').split(':')[1]} -c 'add(i, 1) == 3'`,
    ...['continue', 'p i', 'continue'],
  ];
  const session = compareWithNative(C, { binary: 'lldb', engine: 'wasm2c', compared: SIGNATURES, more });
  const said = (command: string, nth = 0): string => answer(session, command, nth);
  expect(more.slice(0, 3).map((command) => said(command))).toEqual([
    '(int) $ = 36',
    '(__int128) 1208925819614629174706176',
    '(long double) 3',
  ]);
  expect(said('p divide(1, 0)')).toContain('returned to the state before');
  expect(said('p depth()', 1)).toBe(said('p depth()'));
  expect(said('bt 3')).toMatch(/#0: .*twice.*#1: .*apply.*#2: .*gate/s);
  expect(said('p i')).toBe('(int) 2');
  expect(session.stdout).toContain('leaf=112 visits=20 counter=0 kept=for good');
});

test('LLDB calls methods and overloads', () => {
  // Natively it cannot pass a class that has a copy constructor, or use one as a temporary.
  const compared = METHODS.filter((command) => !/take|alive|make|greeting/.test(command));
  const more = print('take(counted)', 'alive', 'size_of(greeting(40))', 'fixed.at(0)');
  const session = compareWithNative('calls/methods.cpp', { binary: 'lldb', engine: 'node', compared, more });
  expect(more.map((command) => answer(session, command))).toEqual(['(int) 107', '(int) 1', '(int) 40', '(int) 2']);
});

test("Rust's functions, and the strings and slices that GDB makes", () => {
  const compared = print(
    ...['"h\\u{e9}llo\\n"', 'mean(1, 2.5)', 'letters(word)', 'letters("hello")', 'tail("hello")', 'pair.doubled()'],
    ...['sum(part)', 'sum(&nums[1..3])', 'sum(&part[0..1])', '(&nums[1..3])[1]'],
  );
  // Natively GDB passes these as C would, and is wrong.
  const more = [...print('next(pair)', 'reversed(five)', 'brightness(colour)'), 'set var word = "new"', 'p word'];
  const stop = 'slices::stop_here';
  const session = compareWithNative('calls/slices.rs', { binary: 'gdb', engine: 'node', stop, compared, more });
  const [next, reversed, brightness, , word] = more.map((command) => answer(session, command));
  expect(next).toBe('$ = slices::Pair {tag: 2, count: 8}');
  expect(reversed).toBe('$ = slices::Five {a: 5, b: 4, c: 3, d: 2, e: 1}');
  expect(brightness).toMatch(/^redwarf: cannot call slices::brightness: Rust does not define/);
  expect(word).toBe('$ = "borrowed"');
});

test.each(['gdb', 'lldb'])('%s refuses a function that the optimizer has changed', (binary) => {
  const calls = print('without_unused(1, 2)', 'through(&number)', 'intact(2, 3)');
  const module = compileWasm('calls/optimized.c', { opt: 'O3' });
  const session = debugWasm(module, ['b stop_here', 'run', ...calls], { binary });
  const [unused, through, intact] = calls.map((command) => answer(session, command));
  expect(unused).toMatch(/cannot call/i);
  expect(through).toMatch(/cannot call through: the optimizer/);
  expect(intact).toMatch(/ 7$/);
});
