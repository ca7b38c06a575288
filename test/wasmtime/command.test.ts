// `redwarf debug --engine wasmtime`, with a command of ours on the makers' library. It is reached through a shim.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { judgeBehaviour } from '../behaviour/judge.js';
import { PROGRAMS } from '../behaviour/programs.js';
import { debugWasm } from '../debug/support.js';
import { componentOf } from '../inputs/wasm-file.js';
import { fixture, output, tempFolder, tool, toolsFolder } from '../support/index.js';
import { componentLinkFlags } from '../toolchains/builds.js';
import { inTemp, marked, ORDERS_OUTPUT, orders, printed } from './support.js';

const WAT_TO_WASM = 'import sys, wasmtime; sys.stdout.buffer.write(wasmtime.wat2wasm(sys.stdin.read()))';

function script(lines) {
  const path = join(tempFolder(), 'wasmtime');
  writeFileSync(path, `#!/bin/sh\n${lines.join('\n')}\n`, { mode: 0o755 });
  return path;
}

/** The command works only with the variable and the argument that this adds. */
function shim(version, start = 'exec') {
  const lib = join(toolsFolder, `wasmtime-${version}/lib`);
  const python = tool(`wasmtime-${version}/python`);
  const packages = join(lib, readdirSync(lib)[0], 'site-packages');
  return script([`export PYTHONPATH='${packages}'`, `${start} '${python}' '${fixture('wasmtime/command.py')}' "$@"`]);
}

function debug(wasmtime, module, commands, env = {}) {
  const PATH = dirname(wasmtime) + delimiter + process.env.PATH;
  return debugWasm(module, commands, { flags: ['--engine', 'wasmtime'], env: { PATH, ...env } });
}

test('a stop, with values, behind a shim that does not exec', () => {
  const commands = [`tbreak ${marked('cost')}`, 'run', 'print *order', 'print shipped', 'backtrace', 'continue'];
  const { said, stdout, stderr } = debug(shim(51, 'command'), orders(), commands);
  expect(printed(stdout), stdout + stderr).toEqual(['{quantity = 4, price = 2.5}', '40']);
  expect(said('backtrace')).toMatch(/#2 .* main \(\) at /);
  expect(stdout).toContain(ORDERS_OUTPUT);
});

test.each(['gdb', 'lldb'])('a component gets an engine that can run it, in %s', (binary) => {
  const env = { PATH: dirname(shim(51)) + delimiter + process.env.PATH };
  const commands = [`tbreak ${marked('cost')}`, 'run', 'p order->price', 'bt 3', 'continue'];
  const { said, stdout, stderr } = debugWasm(orders({ linkFlags: componentLinkFlags() }), commands, { binary, env });
  expect(said('p order->price'), stdout + stderr).toMatch(/ 2\.5$/m);
  expect(said('bt 3')).toMatch(RegExp(`#2.*main.*${marked('main')}`));
  expect(stdout).toContain(ORDERS_OUTPUT);
});

test('a component that is no command is refused', () => {
  const path = inTemp('library.wasm');
  writeFileSync(path, componentOf([readFileSync(orders())]));
  const { status, stderr } = debugWasm(path, ['run']);
  expect([status, stderr]).toEqual([1, expect.stringContaining('does not export wasi:cli/run')]);
});

test('a shim that starts nothing is refused', () => {
  const { status, stderr } = debug(script(['echo wasmtime 51.0.0']), orders(), ['run']);
  expect([status, stderr]).toEqual([3, expect.stringContaining('cannot tell which program')]);
});

test('a main with no _start gets its arguments and sets the exit code', () => {
  const only = ['main with argv'];
  const results = judgeBehaviour({ engine: 'wasmtime', wasmtime: shim(51), only });
  expect(results).toEqual(only.map((program) => ({ program, equal: true })));
});

test("a backtrace passes from a shared library's main into the host", () => {
  const { said } = debug(shim(51), PROGRAMS['shared library'].wasm(), ['break negated', 'run', 'backtrace']);
  expect(said('backtrace')).toMatch(/#0 .*negated \(n=3\).* main \(\) at .*\d+ frames of the engine/s);
});

test.each([
  ['call_ref', 29, '(call_ref $answer (ref.func $answer))'],
  ['i31', 29, '(i31.get_s (ref.i31 (i32.const 42)))'],
  ['a try_table with no tag', 45, '(block (try_table (catch_all 0))) (i32.const 42)'],
  ['wide arithmetic', 45, '(i64.mul_wide_u (i64.const 6) (i64.const 7)) drop i32.wrap_i64'],
])('%s runs on version %i, where it is off by default', (_, version, body) => {
  const input = `(module (type $answer (func (result i32))) (func $answer (export "answer") (type $answer) i32.const 42)
    (func (export "main") (result i32) ${body}))`;
  const module = inTemp('proposal.wasm');
  writeFileSync(
    module,
    output('wasmtime-51/python', ['-c', WAT_TO_WASM], { input: Buffer.from(input), encoding: 'buffer' }),
  );
  const { stdout, stderr } = debug(shim(version), module, ['run'], { REDWARF_WASMTIME_ROUTE: 'debug-info' });
  expect(stdout + stderr).toContain('exited with code 052');
});
