// One quick case of each way to another host. `npm run test:hosts` has the rest.
import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { debugWasm } from '../debug/support.js';
import { codeBlocks } from '../support/docs.js';
import { compileWasm, redwarf, run, tempFolder, tool } from '../support/index.js';
import { expectSameSurroundings, expectSession, expectStopsAtTraps } from './command-cases.js';
import { testDumps } from './dump-cases.js';
import { dumpWithNode } from './dump-with-node.js';
import { at, instrumented, stock, tally } from './support.js';

describe('Wasmer', () => {
  test('a session', () => expectSession('wasmer'));
  test('traps', () => expectStopsAtTraps('wasmer', ['beyond', 'divide']));
  test('the program sees what it does without us', () => expectSameSurroundings('wasmer'));
});

test.each(['wazero', 'bun'])('a missing %s is named', (engine) => {
  const flags = ['--engine', engine, '--debugger', tool('gdb')];
  const { status, stderr } = redwarf(['debug', stock(), ...flags], { env: { PATH: tempFolder() } });
  expect([status, stderr]).toEqual([3, expect.stringContaining(`needs the command ${engine} on PATH`)]);
});

describe('redwarf instrument', () => {
  const wasmer = (...flags) => [tool('wasmer/wasmer'), 'run', ...flags, instrumented(stock())];
  const mounting = (folder) => wasmer('--volume', `${folder}:/.private/redwarf`);

  test('with no debugger, the module just runs', () => {
    for (const [program, ...args] of [wasmer(), mounting(tempFolder())])
      expect(run(program, args)).toMatchObject({ status: 33, stdout: 'total 33\n', stderr: '' });
  });

  test('it connects through a folder, which is left empty', () => {
    const folder = tempFolder();
    const commands = ['break weigh', 'run', 'print *crate', 'continue'];
    const { said } = debugWasm(stock(), commands, { flags: ['--connect', folder, '--', ...mounting(folder)] });
    expect(said('print *crate')).toMatch(/weight = 1,/);
    expect(said('continue')).toMatch(/total 33\n.*exited with code 041/);
    expect(readdirSync(folder)).toEqual([]);
  });

  test("the manual's host without WASI connects through a socket", () => {
    const cwd = tempFolder();
    mkdirSync(join(cwd, 'meeting'));
    const [imports] = codeBlocks('docs/other-engines.md', 'python');
    const script = `import sys
from wasmtime import *
store = Store()
linker = Linker(store.engine)
linker.define_func("env", "report", FuncType([ValType.i32()], []), lambda total: print("total", total))
${imports}
linker.instantiate(store, Module.from_file(store.engine, sys.argv[1])).exports(store)["add"](store, 5)`;
    writeFileSync(join(cwd, 'host.py'), script);
    const flags = [
      '--connect',
      'meeting',
      '--',
      tool('wasmtime-51/python'),
      'host.py',
      instrumented(tally(), 'socket'),
    ];
    const commands = [`break ${at('add', 'hosts/tally.c')}`, 'run', 'set var amount = amount + 2', 'continue'];
    expect(debugWasm(tally(), commands, { flags, cwd }).said('continue')).toMatch(/total 7\n.*exited normally/);
  });

  test.each([
    [() => tally(), /choose --channel/],
    [() => compileWasm('hosts/stock.c', { linkFlags: ['-Wl,--strip-debug'] }), /has no debug information/],
  ])('a module that it cannot serve gets one line (%#)', (module, message) => {
    const folder = tempFolder();
    const { status, stderr } = redwarf(['instrument', module(), '-o', join(folder, 'out.wasm')]);
    expect([status, stderr.trim().split('\n'), readdirSync(folder)]).toEqual([1, [expect.stringMatching(message)], []]);
  });
});

describe('core dumps', () => testDumps(dumpWithNode, { channels: ['wasi'], debuggers: [] }));
