import { describe, expect, test } from 'vitest';
import { CXX_RESULTS, expectResults, expectReturns, RUST_RESULTS, session } from './results.js';

describe.each([
  ['node', 'gdb18'],
  ['node', 'lldb21'],
  ['wasm2c', 'gdb'],
  ['wasm2c', 'lldb'],
  ['wasmtime', 'gdb'],
  ['wasmtime', 'lldb'],
])('on %s, in %s', (engine, binary) => {
  test('C++ results', () => expectResults('debug/results.cpp', CXX_RESULTS, { engine, binary }));
  test("Rust's results", () => expectResults('debug/results.rs', RUST_RESULTS, { engine, binary }));
  test('return', () => expectReturns({ engine, binary }));
});

test.each(['wasmtime', 'wasm2c'])("LLDB reads, sets and watches a large module's globals on %s", (engine) => {
  const commands = ['b main', 'run', 'v large_value', 'p small_value.high + global', 'p global = 43'];
  commands.push('watchpoint set variable -w read global', 'continue', 'v global');
  const { said } = session('debug/results.cpp', commands, { engine, binary: 'lldb' });
  expect(said('v large_value')).toMatch(/\(Large\) large_value = \{\s+first = 5\s+name = "other"/);
  expect(said('p small_value.high + global')).toMatch(/ 51$/m);
  expect(said('continue')).toMatch(/stop reason = watchpoint.*-> .*\*get_pointer/s);
  expect(said('v global')).toContain('(int) global = 43');
});
