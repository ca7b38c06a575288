import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { describeTrap } from '../../dist/src/engines/wasmtime/trap-sites.js';
import { debugWasm } from '../debug/support.js';
import { assembleFixture } from '../engines/node/judge.js';
import { hostArguments, NODES, REGISTER } from '../engines/node/support.js';
import { compileWasm, gdb, lldb, output, root, run, tempFolder } from '../support/index.js';
import { python } from '../wasmtime/hosts.js';
import { expectKinds, KINDS, kindsModule, named } from './kinds.js';

const EITHER = 'null or mismatched indirect call';
const everyTrap = assembleFixture('every-trap');

describe('redwarf debug names the trap', () => {
  test('on Node, in GDB', () => expectKinds('dlwngh', { kinds: { ...KINDS, n: EITHER } }));
  test('on Node, in LLDB', () => expectKinds('ua', { binary: 'lldb' }));

  test('on wasm2c, in GDB', () => expectKinds('udocsnmtgr', { flags: ['--engine', 'wasm2c'] }));

  test("in a Rust function's prologue", () => {
    const { stdout } = debugWasm(compileWasm('traps/deep.rs'), ['run']);
    expect(named(stdout)).toEqual([KINDS.g]);
  });

  test('but not a breakpoint, a step or a signal that was sent', () => {
    const sent = 'python import os; os.kill(gdb.selected_inferior().pid, 11)';
    const { stdout } = debugWasm(kindsModule(), ['break fault', 'run l', 'next', 'stepi', sent, 'continue']);
    expect(stdout).toContain('SIGSEGV');
    expect(named(stdout)).toEqual([]);
  });
});

test.each(Object.keys(NODES))('a program may call out and trap from deep in its stack, on %s', async (name) => {
  expect(run(NODES[name], [...(await hostArguments(kindsModule())), 'p'])).toMatchObject({
    status: 134,
    stdout: 'deep\n',
    stderr: 'redwarf: the program trapped: unreachable\n',
  });
});

describe('under register', () => {
  /** Node's arguments for an application that calls these exports, and catches their traps. */
  function calling(module, names) {
    const path = join(tempFolder(), 'app.cjs');
    const script = `const { exports: all } = new WebAssembly.Instance(new WebAssembly.Module(fs.readFileSync(process.argv[2])));
      for (const name of process.argv.slice(3)) try { all[name](5000); } catch ({ message }) { console.log('caught', message); }`;
    writeFileSync(path, `const fs = require('node:fs');\n${script}`);
    return [...REGISTER, path, module, ...names];
  }

  function stubsOf(node, module, names) {
    const { stdout } = gdb(['run', ...names.flatMap(() => ['up', 'continue'])], [node, ...calling(module, names)]);
    expect(stdout.match(/^caught /gm)).toHaveLength(names.length);
    const stops = stdout.matchAll(/ in wasm trap: (.*) \(\)\n#1 .*? (\w+) \(/g);
    return Object.fromEntries(Array.from(stops, ([, kind, caller]) => [caller, kind]));
  }

  test.each(Object.keys(NODES))('plain GDB stops in a frame that is named after the trap, on %s', (name) => {
    const expected = {
      ...{ unreachable: KINDS.u, divide: KINDS.d, remainder: KINDS.d, overflow: KINDS.o, convert: KINDS.c },
      ...{ null: EITHER, mismatch: EITHER, outside: KINDS.t },
      fill: 'memory access out of bounds',
    };
    expect(stubsOf(NODES[name], everyTrap, Object.keys(expected))).toEqual(expected);
  });

  test.each(['node24', 'node26'])('and so for GC types, on %s', (name) => {
    const expected = { index: 'index outside the array', cast: 'failed cast', null: 'null reference' };
    expect(stubsOf(NODES[name], assembleFixture('references'), Object.keys(expected))).toEqual(expected);
  });

  test("the scripts name it, and select the guest's frame", () => {
    const commandLine = [process.execPath, ...calling(everyTrap, ['divide', 'load'])];
    const expected = [KINDS.d, 'memory access out of bounds at 0x20000'];
    const inGdb = gdb([`source ${root}/debugger/redwarf_gdb.py`, 'run', 'frame', 'continue'], commandLine).stdout;
    expect(named(inGdb)).toEqual(expected);
    expect(inGdb.match(/^#1 .* divide \(/gm)).toHaveLength(2);
    const script = `command script import ${root}/debugger/redwarf_lldb.py`;
    const inLldb = lldb([script, 'run', 'frame info', 'continue'], commandLine).stdout;
    expect(named(inLldb)).toEqual(expected);
    expect(inLldb).toMatch(/frame info\n.*#1: .*divide/);
  });
});

test.each([29, 45, 51])("Wasmtime %s's own list gives each trapping instruction its kind", (version) => {
  const artifact = python(version, 'plain').compile(everyTrap);
  const kindsIn = (name) => {
    const listing = output('llvm-objdump', ['--disassemble', '--no-show-raw-insn', artifact]);
    const code = listing.split('\n\n').find((part) => part.includes(`::${name}>:`));
    const offsets = Array.from(code.matchAll(/^ +(\w+):/gm), ([, offset]) => Number.parseInt(offset, 16));
    const [wasm, bytes] = [everyTrap, artifact].map((path) => readFileSync(path));
    return offsets.flatMap((offset) => describeTrap(wasm, bytes, { offset, isBreak: false }) ?? []);
  };
  expect(kindsIn('unreachable')).toEqual([{ kind: KINDS.u }]);
  expect(kindsIn('remainder')).toEqual([{ kind: KINDS.d }]);
  expect(kindsIn('load')).toEqual([{ kind: 'memory access out of bounds', inFirstMemory: true }]);
});
