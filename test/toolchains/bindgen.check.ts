import { expect, test } from 'vitest';
import { fixture } from '../support/index.js';
import { bindgenPackage, marked } from './builds.js';
import { DEBUGGERS, session } from './support.js';

const script = () => bindgenPackage(fixture('toolchains/scales'), 'weigh.cjs');
const reading = marked('scales/src/lib.rs', 'reading');

test('GDB stops in a method that JavaScript calls', () => {
  const commands = [`break ${reading} if index == 1`, 'run', 'print total == 290', 'print *self', 'continue'];
  expect(session('gdb', [script()], commands)).toMatch(/= true\n.*label: "kitchen".*250, 40.*kitchen: 40 of 290/s);
});

test.each(DEBUGGERS)('%s shows the frame that panics', (binary) => {
  const log = session(binary, [script(), '--', '7'], ['run', 'p total']);
  expect(log).toMatch(RegExp(`Wasm trap: unreachable.\n.*report.*${reading}`));
  expect(log).toMatch(/[=)] 290$/m);
});
