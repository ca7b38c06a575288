import { describe, test } from 'vitest';
import { CXX_RESULTS, expectResults, expectReturns, RUST_RESULTS } from './results.js';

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
