import { expect, test } from 'vitest';
import { commandFile, compileWasm, fixture, redwarf } from '../support/index.js';
import { singleStepCommand, stacksIn } from '../support/single-step.js';
import { at } from './build.js';

const source = fixture('wasm2c/unwind.c');
const wasm = compileWasm(source, { linkFlags: ['-nostdlib', '-Wl,--no-entry'] });
const lineOf = (comment) => Number(at(comment, source).split(':')[1]);

const CALLERS = [
  { name: 'outer', line: lineOf('calls middle'), values: { count: '20', wide: '5000000000', kept: '21' } },
  { name: 'entry', line: lineOf('calls outer') },
];

test.each([
  ['x86_64', 'gcc'],
  ['x86_64', 'clang-19 -O2'],
  ['aarch64', 'aarch64-linux-gnu-gcc'],
  ['riscv64', 'riscv64-linux-gnu-gcc'],
])('%s, %s: the backtrace is right at every instruction of a function', (arch, REDWARF_CC) => {
  const commands = ['break outer', 'run', 'tbreak *middle', 'continue', singleStepCommand(), 'continue'];
  const flags = ['--engine', 'wasm2c', '--arch', arch, '--batch', commandFile(commands)];
  const { stdout } = redwarf(['debug', wasm, ...flags], { env: { REDWARF_CC } });
  const stacks = stacksIn(stdout);
  expect(stacks.length, stdout).toBeGreaterThan(30);
  const seen = new Set();
  for (const stack of stacks) {
    const depth = stack.findIndex(({ name }) => name === 'middle');
    expect(stack.slice(depth + 1, depth + 3), JSON.stringify(stack)).toMatchObject(CALLERS);
    seen.add(
      stack
        .slice(0, depth + 1)
        .map(({ name }) => name)
        .join(' < '),
    );
    if (depth > 0)
      expect(stack[depth]).toMatchObject({
        line: lineOf(`calls ${stack[0].name}`),
        values: { value: '21', rate: '0.5' },
      });
  }
  expect([...seen]).toEqual(['middle', 'leaf < middle', 'clamp < middle']);
  expect(stdout).toContain('exited normally');
});
