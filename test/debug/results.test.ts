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
