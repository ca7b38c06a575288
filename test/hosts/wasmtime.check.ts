import { spawn } from 'node:child_process';
import { on, once } from 'node:events';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { debugWasm } from '../debug/support.js';
import { cliPath, run, tempFolder, tool } from '../support/index.js';
import { testDumps } from './dump-cases.js';
import { instrumented, stock } from './support.js';

function dumpWithWasmtime(module, argument) {
  const path = join(tempFolder(), 'core');
  run('wasmtime', ['run', '-D', `coredump=${path}`, module, argument]);
  return path;
}

testDumps(dumpWithWasmtime, { channels: ['wasi', 'none'], debuggers: ['lldb'] });

test("the manual's command connects", () => {
  const folder = tempFolder();
  const host = [tool('wasmtime'), 'run', '--dir', `${folder}::/.private/redwarf`, instrumented(stock())];
  const { said } = debugWasm(stock(), ['break weigh', 'run', 'continue'], {
    flags: ['--connect', folder, '--', ...host],
  });
  expect(said('run')).toMatch(/Breakpoint 1, weigh/);
  expect(said('continue')).toMatch(/total 33\n.*exited with code 041/);
});

test('a host that was started by hand runs on when redwarf is killed', async () => {
  const folder = tempFolder();
  const session = spawn(process.execPath, [cliPath, 'debug', stock(), '--connect', folder]);
  const until = async (stream, pattern) => {
    for await (const [text] of on(stream.setEncoding('utf8'), 'data')) if (pattern.test(text)) return;
  };
  try {
    session.stdin.write('break weigh\nrun\n');
    await until(session.stderr, /waiting for the host/);
    const host = spawn(tool('wasmtime'), ['run', '--dir', `${folder}::/.private/redwarf`, instrumented(stock())]);
    await until(session.stdout, /crate=/);
    session.kill('SIGKILL');
    expect(await once(host, 'exit')).toEqual([33, null]);
  } finally {
    session.kill();
  }
});
