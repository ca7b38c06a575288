// The situations that Wasmtime's own debugger tests cover, on its modules in the corpus.
import { expect } from 'vitest';
import { corpusFiles, output } from '../support/index.js';
import { attach, printed } from './support.js';

const print = (...expressions) => expressions.map((expression) => `print ${expression}`);
const inCaller = (...expressions) => ['continue', 'up-silently', ...print(...expressions)];

const FIBONACCI = {
  invoke: ['fib', '3'],
  commands: ['break fib', 'run', ...print('n'), 'until 15', ...print('a', 'b')],
  values: ['3', '2', '3'],
};

const BY_NAME = {
  'fib-wasm': FIBONACCI,
  'fib-wasm-dwarf5': FIBONACCI,
  'fib-wasm-split4': FIBONACCI,
  dead_code: { invoke: ['foo'], commands: ['break baz', 'run', ...print('a')], values: ['10'] },
  'reverse-str': {
    commands: ['break reverse-str.c:9', 'run', ...print('len', '*s@5', '*s')],
    values: ['13', '"Hello"', "72 'H'"],
  },
  'fraction-norm': {
    commands: ['break fraction-norm.cc:26', 'run', ...print('n.denominator', 'gcd')],
    values: ['27', '3'],
  },
  spilled_frame_base: {
    commands: ['break spilled_frame_base.c:10', 'run', ...Array(4).fill(['next', 'print i']).flat()],
    values: ['1', '1', '1', '1'],
  },
  dwarf_fission: {
    commands: ['tbreak dwarf_fission.c:main', 'run', 'next', 'print i', 'next', 'print i'],
    values: ['1', '2'],
  },
  generic: {
    commands: [
      ...['break debug_break', 'run', 'up-silently', 'print x + x', ...inCaller('x + x')],
      ...inCaller('inst.BaseValue + inst.DerivedValue'),
      'continue',
      ...Array(3).fill(inCaller('this->BaseValue + this->DerivedValue')).flat(),
      'print DerivedValue',
    ],
    values: ['2', '4', '3', '6', '7', '8', '5'],
  },
};

export const SCENARIOS = Object.entries(BY_NAME).flatMap(([name, scenario]) =>
  corpusFiles(`wasmtime/${name}.wasm`).map((path) => ({ name, path, ...scenario })),
);

export function checkScenario(host, { path, invoke, commands, values }) {
  const { artifact } = attach(host, path);
  expect(output('llvm-dwarfdump', ['--verify', artifact])).toContain('No errors.');
  const { stdout, stderr } = host.gdb(artifact, [...commands, 'delete', 'continue'], { invoke });
  expect(printed(stdout), stdout + stderr).toEqual(values);
  expect(stdout).toContain('exited');
}
