// A real `emcc` build, with exceptions and `setjmp` through JavaScript.
import { expect, test } from 'vitest';
import { tickets } from './builds.js';
import { at, testExceptionMode } from './emscripten-cases.js';
import { DEBUGGERS, walk } from './support.js';

testExceptionMode('JavaScript', DEBUGGERS);

test('GDB steps into a call after setjmp, and follows longjmp back', () => {
  const { places, log } = walk('gdb', [tickets('JavaScript')], at('call give up'), ['step', 'next', 'next']);
  expect(places, log).toEqual([at('give up'), at('give up', 1), at('call give up')]);
});
