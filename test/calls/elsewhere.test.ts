// Calls in other surroundings than a lone 32-bit module at a prompt.
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { debugWasm } from '../debug/support.js';
import { Editor } from '../docs/debug-adapter.js';
import { cliPath, commandFile, compileWasm, fixture, output, redwarf, tempFolder, tool } from '../support/index.js';
import { answer, lineOf } from './support.js';

const C = 'calls/signatures.c';

test.each([
  ['wasm32', 'gdb'],
  ['wasm64', 'gdb'],
  ['wasm64', 'lldb'],
])('a %s module without an allocator, in %s', (target, binary) => {
  const module = compileWasm('calls/freestanding.c', { target, linkFlags: ['-nostdlib'] });
  const calls = ['p measure(measure("hello").text + 1)', 'p letter(word, 2)', 'p last(2, 5L, word.length)'];
  const session = debugWasm(module, ['b stop_here', 'run', 'up', ...calls], { binary });
  expect(calls.map((command) => answer(session, command))).toEqual(
    [/"ello".*length = 4/s, /'r'$/, / 4$/].map((pattern) => expect.stringMatching(pattern)),
  );
});

test("a Node application's module", () => {
  const condition = 'add(i, 1) == 3 && !strcmp(text, "buffered")';
  const commands = [`break ${lineOf(C, 'in the loop')} if ${condition}`, 'run', 'p twice(i)', 'p divide(1, 0)'];
  const batch = commandFile([...commands, 'p ticks(100000)', 'continue']);
  const application = [tool('node24'), '--no-warnings', fixture('calls/application.mjs'), compileWasm(C)];
  const { stdout } = redwarf(['debug', '--batch', batch, '--', ...application]);
  expect(stdout).toMatch(/\$1 = 4\n.*Wasm trap: division by zero.*\$2 = 100000\nleaf=112 visits=20/s);
});

test.each(['gdb18', 'lldb'])("an editor's condition and watch, in %s", async (binary) => {
  const editor = new Editor([process.execPath, cliPath, 'dap']);
  onTestFinished(() => void editor.child.kill());
  await editor.begin();
  const line = Number(lineOf(C, 'in the loop').split(':')[1]);
  const breakpoints = [{ line, condition: 'add(i, length("a")) == 3' }];
  await editor.ask('setBreakpoints', { source: { path: fixture(C) }, breakpoints });
  const launched = editor.ask('launch', { program: compileWasm(C), debugger: tool(binary) });
  await editor.stopAfter('configurationDone');
  await launched;
  expect(await editor.evaluate('thrice(i) + length("four")')).toBe('10');
});

test.each(['gdb', 'lldb'])('%s calls a function without debug information by its Wasm type', (binary) => {
  const object = join(tempFolder(), 'stripped.o');
  output('clang', ['--target=wasm32', '-fno-builtin', '-c', fixture('calls/stripped.c'), '-o', object]);
  const module = join(tempFolder(), 'stripped.wasm');
  const link = ['--target=wasm32', '-g', '-nostdlib', '-Wl,--no-gc-sections'];
  output('clang', [...link, fixture('calls/freestanding.c'), object, '-o', module]);
  const calls = ['p weigh("aA", 0.5, 1LL << 32)', 'p (char *)skip_one(word.text)', 'p printf("A", 10, 100.0)'];
  const session = debugWasm(module, ['b stop_here', 'run', 'up', ...calls], { binary });
  expect(calls.map((command) => answer(session, command))).toEqual(
    [/ 4294967328.5$/, /"ord"$/, / 175$/].map((pattern) => expect.stringMatching(pattern)),
  );
});
