import { join } from 'node:path';
import { expect, test } from 'vitest';
import { debugWasm } from '../debug/support.js';
import { run, tempFolder, tool } from '../support/index.js';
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
