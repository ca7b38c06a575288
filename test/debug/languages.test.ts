import { beforeAll, describe, expect, test } from 'vitest';
import { lineOf, rustCommand } from './programs.js';
import { debugWasm, type Session } from './support.js';

const LEDGER = 'relay/ledger.rs';
const settle = `ledger.rs:${lineOf(LEDGER, 'settle')}`;

describe.each([
  ['gdb', []],
  ['gdb18', []],
  ['gdb', ['--engine', 'wasm2c']],
])('a Rust program in %s %j', (binary, flags) => {
  let said: Session['said'];
  beforeAll(() => {
    const commands = [
      ...[`break ${settle} if account.0 == 2`, `break ${settle} if account.0 == 3 && account.1 == true`, 'start'],
      ...['continue', 'print account', 'continue', 'print account', 'continue', 'up', 'print depth', 'print trail[5]'],
    ];
    ({ said } = debugWasm(rustCommand(LEDGER), commands, { binary, flags }));
  });

  test('start stops in its main', () => {
    expect(said('start')).toMatch(new RegExp(`, ledger::main \\(\\) at .*:${lineOf(LEDGER, 'first line')}\\n`));
  });

  test('conditions that are set before it runs are Rust', () => {
    expect([said('print account'), said('print account', 1)]).toEqual(['$1 = (2, false)', '$2 = (3, true)']);
  });

  test('the last callers of an endless recursion are readable', () => {
    expect(said('print depth')).toMatch(/^\$3 = \d{4,}$/);
    expect(said('print trail[5]')).toBe(said('print depth').replace('$3', '$4'));
  });
});

test.each(['gdb', 'gdb18'])('a condition that is set before a C++ program runs is C++ in %s', (binary) => {
  const condition = `break scopes.cpp:${lineOf('relay/scopes.cpp', 'climb')} if step == limits::ceiling and true`;
  const { said } = debugWasm('relay/scopes.cpp', [condition, 'start', 'continue'], { binary });
  expect(said('start')).toMatch(/, main \(\) at /);
  expect(said('continue')).toMatch(/Breakpoint 1, climb \(step=3\)/);
});
