import { expect, test } from 'vitest';
import { temporaryBreakpoints } from '../debug/exercises.js';
import { scaled } from './scale.js';

const count = scaled(5000);

test.each(['gdb', 'gdb18'])(`${count} temporary breakpoints in code that eight threads run, in %s`, (binary) => {
  const threads = temporaryBreakpoints(binary, count);
  if (count >= 500) expect(threads.size).toBe(8);
});
