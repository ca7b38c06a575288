import { expect, test } from 'vitest';
import { debugWasm } from './support.js';

test("LLDB's finish shows a number, and nothing for a pointer, which it could misread", () => {
  const commands = ['b second', 'b wide', 'run', 'finish', 'continue', 'finish'];
  const { said } = debugWasm('debug/pointers.c', commands, { binary: 'lldb' });
  expect(said('finish')).toContain('step out');
  expect(said('finish')).not.toContain('Return value');
  expect(said('finish', 1)).toContain('= 3298534883328');
});

test.each([
  ['gdb', []],
  ['gdb18', ['--no-relay']],
])("in %s %j, return sets the caller's value or refuses", (binary, flags) => {
  const values = { mean: 1.25, scaled: 2.5, narrow: -3, unsigned_narrow: 65000, wide: -5, both: 'g' };
  const commands = [
    ...Object.keys(values).map((name) => `break ${name}`),
    'run',
    ...Object.values(values).flatMap((value) => [`return ${value}`, 'continue']),
  ];
  const { said, stdout } = debugWasm('relay/returns.c', commands, { binary, flags });
  expect(said('return g')).toMatch(/^Cannot return from both/);
  expect(stdout).toContain('1.25 2.5 -3 65000 -5 given 6\n');
});
