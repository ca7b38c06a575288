import { expect, test } from 'vitest';
import { debugWasm } from './support.js';

test.each([
  ['gdb', []],
  ['gdb', ['--no-relay']],
  ['gdb18', []],
])('breakpoints outlast a run in %s %j', (binary, flags) => {
  const commands = [
    ...['break pointers.c:31 if p->v == 2', 'run', 'break wide'],
    ...['run', 'continue', 'continue'],
    ...['disable 1', 'run'],
  ];
  const { stdout } = debugWasm('debug/pointers.c', commands, { binary, flags });
  expect(stdout).not.toContain('Error');
  expect(Array.from(stdout.matchAll(/Breakpoint (\d), /g), ([, number]) => number).join(' ')).toBe('1 1 2 2');
});

test('LLDB keeps them too', () => {
  const commands = ['settings set auto-confirm true', 'b pointers.c:63', 'run', 'b wide', 'run', 'continue'];
  const { stdout } = debugWasm('debug/pointers.c', commands, { binary: 'lldb' });
  expect(Array.from(stdout.matchAll(/reason = breakpoint (\d)/g), ([, number]) => number).join(' ')).toBe('1 1 2');
});
