import { describe, expect, test } from 'vitest';
import { compileWasm } from '../support/index.js';
import { CXX_RESULTS, expectResults, expectReturns, RUST_RESULTS } from './results.js';
import { debugWasm } from './support.js';

describe.each(['gdb', 'lldb'])('in %s', (binary) => {
  test('finish shows every kind of C++ result', () => expectResults('debug/results.cpp', CXX_RESULTS, { binary }));
  test("finish shows Rust's results", () => expectResults('debug/results.rs', RUST_RESULTS, { binary }));
  test('return sets the result or refuses, and gives the frames back', () => expectReturns({ binary }));
});

test("without the relay, GDB's return sets a number or refuses", () => {
  const values = { mean: 1.25, scaled: 2.5, narrow: -3, unsigned_narrow: 65000, wide: -5, both: 'g' };
  const commands = [
    ...Object.keys(values).map((name) => `break ${name}`),
    'run',
    ...Object.values(values).flatMap((value) => [`return ${value}`, 'continue']),
  ];
  const { said, stdout } = debugWasm(compileWasm('relay/returns.c'), commands, {
    binary: 'gdb18',
    flags: ['--no-relay'],
  });
  expect(said('return g')).toMatch(/^Cannot return from both/);
  expect(stdout).toContain('1.25 2.5 -3 65000 -5 given 6\n');
});

test.each([
  ['gdb', /<not displayed>.*means nothing/s, '{first = 3, second = 4}'],
  ['lldb', /^(?!.*Return value).*step out/s, '(first = 3, second = 4)'],
])('%s shows no result once the optimizer has reused its address', (binary, lost, shown) => {
  const clear = binary === 'gdb' ? 'delete' : 'breakpoint delete --force';
  const commands = ['b printf', 'run', clear, 'up', 'finish', 'b early', 'continue', 'finish'];
  const { said } = debugWasm(compileWasm('debug/reused.c', { opt: 'O2' }), commands, { binary });
  expect(said('finish')).toMatch(lost);
  expect(said('finish', 1)).toContain(shown);
});

test.each([
  ['gdb', 'delete', 'return other'],
  ['lldb', 'breakpoint delete --force', 'thread return other'],
])('%s finds the result of a recursive function that has arguments on the stack', (binary, clear, leave) => {
  const commands = ['b crowded', 'run', 'continue', clear, 'finish', 'b crowded', 'continue', leave, 'continue'];
  const { said, stdout } = debugWasm('debug/crowded.c', commands, { binary });
  expect(said('finish')).toContain('first = 2, second = 24');
  expect(stdout).toMatch(/first 60\s.*second 9 of 7/s);
});
