// Every kind of trap, on each route of the `wasmtime` command.
import { delimiter, dirname } from 'node:path';
import { test } from 'vitest';
import { tool } from '../support/index.js';
import { expectKinds } from '../traps/kinds.js';

const PATH = dirname(tool('wasmtime')) + delimiter + process.env.PATH;

test.each([
  ['guest-debug', 'gdb', 'udoclswnmtgar'],
  ['guest-debug', 'lldb', 'dlg'],
  ['winch', 'gdb', 'udoclswnmtgar'],
  ['debug-info', 'gdb', 'udoclswnmtgar'],
])('%s names traps in %s', (route, binary, letters) => {
  expectKinds(letters, { binary, flags: ['--engine', 'wasmtime'], env: { PATH, REDWARF_WASMTIME_ROUTE: route } });
});
