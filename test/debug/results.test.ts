import { expect, test } from 'vitest';
import { debugWasm } from './support.js';

test("LLDB's finish shows a number, and nothing for a pointer, which it could misread", () => {
  const commands = ['b second', 'b wide', 'run', 'finish', 'continue', 'finish'];
  const { said } = debugWasm('debug/pointers.c', commands, { binary: 'lldb' });
  expect(said('finish')).toContain('step out');
  expect(said('finish')).not.toContain('Return value');
  expect(said('finish', 1)).toContain('= 3298534883328');
});
