import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { compileWasm, gdb, redwarf, run, tempFolder } from '../../support/index.js';
import { assemble, counter, hostArguments, printed } from './support.js';

const runOnHost = async (module, args = [], request = {}, options = {}) =>
  run(process.execPath, [...(await hostArguments(module, request)), ...args], options);

test('a WASI program gets arguments, environment, input and folders, and sets the exit code', async () => {
  const folder = tempFolder('with space');
  writeFileSync(join(folder, 'note.txt'), 'from a file\n');
  const request = { env: { GIVEN: 'given' }, dirs: [{ host: folder, guest: '/data' }] };
  const options = { input: 'typed\n', env: { INHERITED: 'inherited' } };
  expect(await runOnHost(compileWasm('node/echo.c'), ['a b', '--help'], request, options)).toMatchObject({
    status: 42,
    stdout: '[a b]\n[--help]\ngiven inherited\ntyped\nfrom a file\n',
    stderr: '',
  });
});

test('the host works under plain GDB', async () => {
  const commandLine = [process.execPath, ...(await hostArguments(compileWasm('node/ledger.c')))];
  const { stdout } = gdb(['break ledger.c:18', 'run', 'print net', 'print posted', 'backtrace'], commandLine);
  expect(printed(stdout)).toEqual(['100', '40']);
  expect(stdout).toMatch(/#1 .* main \(\) at .*ledger.c:33\n(#.*\n)+#.* node::Start/);
});

test.each([
  ['main without _start', '(memory 1) (func (export "main") (param i32 i32) (result i32) local.get 0)', 3],
  [
    'an imported memory, table and global',
    `(import "env" "memory" (memory 1 2 shared)) (import "env" "t" (table 2 funcref))
    (import "env" "g" (global (mut i64))) (func (export "main") (result i32) memory.size table.size i32.add)`,
    3,
  ],
  [
    'a start function that calls WASI',
    `(import "wasi_snapshot_preview1" "args_sizes_get" (func $sizes (param i32 i32) (result i32)))
    (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32))) (memory 1) (start $start)
    (func $start (drop (call $sizes (i32.const 0) (i32.const 4))) (call $exit (i32.load (i32.const 0))))`,
    3,
  ],
  [
    'an imported 64-bit memory',
    '(import "env" "m" (memory i64 5)) (func (export "main") (result i32) memory.size i32.wrap_i64)',
    5,
  ],
])('it runs %s', async (_, fields, status) => {
  const module = assemble(`(module ${fields})`, ['--enable-threads', '--enable-memory64']);
  expect(await runOnHost(module, ['one', 'two'])).toMatchObject({ status, stderr: '' });
});

test.each([
  ['(import "env" "draw" (func $draw)) (func (export "_start") call $draw)', 1, 'the import env.draw'],
  ['(func (export "_start") unreachable)', 134, 'the program trapped: unreachable'],
  ['(tag $oops) (func (export "_start") throw $oops)', 134, 'threw an exception'],
])('%s ends with one line', async (fields, status, message) => {
  const result = await runOnHost(assemble(`(module ${fields})`, ['--enable-exceptions']));
  expect(result.status).toBe(status);
  expect(result.stderr.trim().split('\n')).toEqual([expect.stringContaining(message)]);
});

test('a library is refused, with the way to debug it', () => {
  const { status, stderr } = redwarf(['debug', counter('plain')]);
  expect(status).toBe(1);
  expect(stderr).toMatch(/counter.wasm: .*--import redwarf\/register/);
});
