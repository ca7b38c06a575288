// What the functions of `fixtures/debug/results.*` return, by their source: as GDB prints it, and as LLDB does.
import { delimiter, dirname } from 'node:path';
import { expect } from 'vitest';
import { compileWasm, tool } from '../support/index.js';
import { debugWasm } from './support.js';

export const CXX_RESULTS = {
  bool: ['true'],
  enum: ['Colour::Dark', 'Dark'],
  float: ['1.5'],
  double: ['1.25'],
  long_double: ['1.125'],
  wide: [`${2n ** 100n}`],
  complex_float: ['1.5 + -2i'],
  complex_double: ['2.5 + -3i'],
  pointer: [/^\(int \*\) 0x\w+( <global>)?$/, /^0x\w+$/],
  text: [/^0x\w+ "text"$/],
  reference: [/^\(int &\) @0x\w+: 42$/, / = 42\)$/],
  function: [/<twice\(int\)>$/, /`twice\(int\)/],
  ratio: ['{value = 0.25}', '(value = 0.25)'],
  small: ['{low = -1, high = 300}', '(low = -1, high = 300)'],
  mixed: ['{weight = 1.5, count = 7}', '(weight = 1.5, count = 7)'],
  reversed: ['{count = 7, weight = 1.5}', '(count = 7, weight = 1.5)'],
  floats: ['{x = 1, y = 2, z = 3}', '(x = 1, y = 2, z = 3)'],
  large: [/first = 5000000000,? name = "large.*where = 0x0+\b/],
  packed: [/'p', value = 1001/],
  flags: [/low = 5, high = -1, set = true/],
  either: [/whole = 1065353216, real = 1\b/],
  nothing: ['{<No data fields>}', '{}'],
  counted: ['{id = 11}', '(id = 11)'],
  shared: [/own = 5/],
  lanes: ['{1, 2, 3, 4}', '(1, 2, 3, 4)'],
  reals: ['{0.5, 2, 3, 4}', '(0.5, 2, 3, 4)'],
  string: ['"ss"'],
  long_string: ['"a string too long to lie inside"'],
  view: ['"view"'],
  vector: ['std::vector of length 3, capacity 3 = {1, 2, 3}', 'size=3 { [0] = 1 [1] = 2 [2] = 3 }'],
  list: ['std::list with 2 elements = {1, 5}', 'size=2 { [0] = 1 [1] = 5 }'],
  map: [/\{\[1\] = 10, \[2\] = 20\}/, /first = 1, second = 10.*first = 2, second = 20/],
  optional: [/Value = 7\b/],
  unique: [/^std::unique_ptr = \{pointer = 0x/, /^9 \{/],
};

export const RUST_RESULTS = {
  some: [/Some\(7\)$/],
  none: [/None$/],
  flag: [/Some\(true\)$/],
  real: [/Some\(1\.5\)$/],
  ok: [/Ok\(3\)$/],
  error: [/Err\("error 1"\)$/],
  shape: [/Frame\{width: 1, height: 2\.5\}$/],
  text: ['"text"'],
  slice: [/ = \{5, 6\}$/, 'size=2 { [0] = 5 [1] = 6 }'],
  pair: ['(1, -9)', /__0 = '\\x01',? __1 = -9/],
  array: ['[1, 0.5]', /\[0\] = 1,? \[1\] = 0\.5/],
  meters: [/Meters \(1\.5\)$/, '(__0 = 1.5)'],
  wide: [`${2n ** 100n}`],
  string: ['"abab"'],
  vector: ['Vec(size=2) = {1, 2}', 'size=2 { [0] = 1 [1] = 2 }'],
};

export function session(source, commands, { binary, engine = 'node', opt = 'O0' }) {
  const flags = source.endsWith('.rs') ? ['-Adead_code'] : ['-msimd128'];
  const program = { wasmtime: 'wasmtime', wasm2c: 'wabt/wasm2c' }[engine];
  const env = program ? { PATH: dirname(tool(program)) + delimiter + process.env.PATH } : {};
  return debugWasm(compileWasm(source, { opt, flags }), commands, { binary, env, flags: ['--engine', engine] });
}

export function expectResults(source, results, options) {
  const names = Object.keys(results);
  const isLldb = options.binary.includes('lldb');
  const scope = source.endsWith('.rs') && !isLldb ? 'results::' : '';
  const commands = [
    ...names.map((name) => `b ${scope}get_${name}`),
    'run',
    ...names.flatMap(() => ['finish', 'continue']),
  ];
  const { said, stdout } = session(source, commands, options);
  const pattern = isLldb ? /Return value: \(.*?\) (?:\$\d+|result) = (.*?) frame #0/ : /Value returned is \$\d+ = (.*)/;
  for (const [index, name] of names.entries()) {
    const text = said('finish', index).replace(/\s+/g, ' ');
    const [shown, wanted] = [pattern.exec(text)?.[1].trim() ?? text, results[name].at(isLldb ? -1 : 0)];
    if (wanted instanceof RegExp) expect.soft(shown, name).toMatch(wanted);
    else expect.soft(shown, name).toBe(wanted);
  }
  expect(stdout).not.toMatch(/misread|current language|Traceback/);
  // The caller still gets each result.
  if (!scope && results === CXX_RESULTS) expect(stdout).toMatch(/ratio 0.25\s+small -1\s.*lanes 4\s+reals 4\s/s);
}

/** The function, what to return, what the program prints then, and the debuggers that refuse. */
const RETURNS = [
  ['bool', 'false', '0'],
  ['enum', 'Colour::Light', '3'],
  ['float', '2.5', '2.5'],
  ['double', '7', '7'],
  ['long_double', '3.5', '3.5', 'gdb'],
  ['complex_double', '4', '4'],
  ['pointer', '&mixed_value.count', '77'],
  ['text', '&large_value.name[0]', 'other'],
  ['reference', 'mixed_value.count', '77'],
  ['function', 'twice', '8'],
  ['ratio', 'ratio_value', '8.5'],
  ['small', 'small_value', '-8'],
  ['mixed', 'mixed_value', '77'],
  ['large', 'large_value', 'other', 'gdb'],
  ['counted', 'small_value', '', 'gdb lldb'],
  ['lanes', 'lanes_value', '6'],
];
const UNCHANGED = { long_double: '1.125', large: 'large', counted: '12' };

export function expectReturns(options) {
  const kind = options.binary.includes('lldb') ? 'lldb' : 'gdb';
  const verb = kind === 'lldb' ? 'thread return' : 'return';
  const commands = [
    ...[...RETURNS.map(([name]) => `b get_${name}`), 'b inner', 'run'],
    ...RETURNS.flatMap(([, value]) => [
      `${verb} ${value === 'twice' && kind === 'gdb' ? '$pointer(twice)' : value}`,
      'continue',
    ]),
    ...['up', `${verb} 5`, 'continue'],
  ];
  const { stdout } = session('debug/results.cpp', commands, options);
  for (const [name, , printed, refusers = ''] of RETURNS) {
    const isRefused = refusers.includes(kind);
    expect
      .soft(new RegExp(`cannot return from get_${name}\\b`, 'i').test(stdout), `${name} is refused`)
      .toBe(isRefused);
    expect.soft(new RegExp(`^${name} (\\S+)`, 'm').exec(stdout)?.[1], name).toBe(isRefused ? UNCHANGED[name] : printed);
  }
  expect(stdout).toContain('outer 5, taken 0');
}
