// `redwarf debug --engine wasmtime`, with the `wasmtime` command on PATH.
import { writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { debugWasm } from '../debug/support.js';
import { compileWasm, output, tempFolder, tool } from '../support/index.js';
import { componentLinkFlags } from '../toolchains/builds.js';
import { marked, ORDERS_OUTPUT, orders, pipeline, printed, WAT_TO_WASM } from './support.js';

const PATH = dirname(tool('wasmtime')) + delimiter + process.env.PATH;

const debug = (path, commands, { flags = [], env = {}, ...options } = {}) =>
  debugWasm(path, commands, { flags: ['--engine', 'wasmtime', ...flags], env: { PATH, ...env }, ...options });

test.each([
  ['guest-debug', []],
  ['guest-debug', ['--no-relay']],
  ['winch', []],
  ['debug-info', []],
])('GDB, by %s %j', (route, flags) => {
  const commands = [`tbreak ${marked('cost')}`, 'run', 'print *order', 'print shipped', 'info stack', 'continue'];
  const { said, stdout } = debug(orders(), commands, { flags, env: { REDWARF_WASMTIME_ROUTE: route } });
  expect(printed(stdout)).toEqual(['{quantity = 4, price = 2.5}', '40']);
  expect(said('info stack')).toMatch(/#2 .* main \(\) at .*array_to_wasm_trampoline.*host::wasmtime::main /s);
  expect(stdout).toContain(ORDERS_OUTPUT);
});

test('LLDB', () => {
  const { said } = debug(orders(), [`b ${marked('cost')}`, 'run', 'v order->price', 'bt 3'], { binary: 'lldb' });
  expect(said('v order->price')).toContain('= 2.5');
  expect(said('bt 3')).toMatch(new RegExp(`#2: .*main at ${marked('main')}`));
});

test('the program gets its arguments, environment, folders and input', () => {
  const folder = tempFolder();
  writeFileSync(join(folder, 'note.txt'), 'from a file\n');
  const flags = ['--dir', `${folder}::/data`, '--env', 'GIVEN=given', '--', 'two words', '--help'];
  const { stdout } = debug('node/echo.c', ['run'], { flags, env: { INHERITED: 'inherited' }, input: 'typed\n' });
  expect(stdout).toContain('[two words]\n[--help]\ngiven inherited\ntyped\nfrom a file\n');
  expect(stdout).toContain('exited with code 052');
});

test.each([
  ['u', 7],
  ['d', 9],
  ['i', 11],
  ['m', 13],
])('trap %s stops on its line', (kind, line) => {
  const { said } = debug('node/traps.c', ['run', 'backtrace 1', 'up', 'print witness'], { flags: ['--', kind] });
  expect(said('backtrace 1')).toMatch(new RegExp(`#0 .*fault .*traps.c:${line}$`, 'm'));
  expect(said('print witness')).toBe('$1 = 1234');
});

test("each of a component's modules shows its own memory", () => {
  const ask = ['print scaled', 'print factor'];
  const commands = [`break ${marked('work', 'stage.c')}`, 'run', ...ask, 'continue', ...ask, 'up 2', ...ask];
  expect(printed(debug(pipeline(), commands).stdout).join(' ')).toBe('6 3 30 5 6 3');
});

test.each(['gdb', 'lldb'])('a component that imports WASI runs in %s', (binary) => {
  const commands = [`tbreak ${marked('cost')}`, 'run', 'p order->price', 'continue'];
  const { said, stdout } = debugWasm(orders({ linkFlags: componentLinkFlags() }), commands, { binary, env: { PATH } });
  expect(said('p order->price')).toMatch(/ 2\.5$/m);
  expect(stdout).toContain(ORDERS_OUTPUT);
});

test('a component that imports wasi:http is linked', () => {
  const input = `(component (import "wasi:http/types@0.2.0" (instance (export "fields" (type (sub resource)))))
    (core module $code (func (export "run") (result i32) i32.const 0))
    (core instance $made (instantiate $code))
    (func $run (result (result)) (canon lift (core func $made "run")))
    (instance $command (export "run" (func $run)))
    (export "wasi:cli/run@0.2.0" (instance $command)))`;
  const path = join(tempFolder(), 'fetching.wasm');
  writeFileSync(
    path,
    output('wasmtime-51/python', ['-c', WAT_TO_WASM], { input: Buffer.from(input), encoding: 'buffer' }),
  );
  expect(debugWasm(path, ['run'], { env: { PATH } }).stdout).toContain('exited normally');
});

test('a global is readable at a first stop that shows no other value', () => {
  const module = compileWasm('parity/metrics.c', { opt: 'O2', flags: ['-fPIC'] });
  expect(debug(module, ['break metrics.c:49', 'run', 'print samples[0]']).said('print samples[0]')).toBe('$1 = 4');
});

test('a condition reads a global before any stop', () => {
  const commands = ['break metrics.c:49 if total > 5', 'run', 'print total', 'run', 'print  total'];
  const { stdout } = debug(compileWasm('parity/metrics.c'), commands);
  expect(stdout).not.toContain('Error');
  expect(printed(stdout)).toEqual(['254', '254']);
});

test("one module's global is never read from another's memory", () => {
  const ask = ['print only_in_last', 'continue', 'print  only_in_last'];
  const { stdout } = debug(pipeline(), [`break ${marked('work', 'stage.c')}`, 'run', ...ask]);
  expect(printed(stdout)).toEqual(['<optimized out>', '77']);
});
