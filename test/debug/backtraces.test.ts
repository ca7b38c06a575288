import { expect, test } from 'vitest';
import { commandFile, compileWasm, fixture, redwarf, tool } from '../support/index.js';

const module = () => compileWasm('editors/callback.c', { linkFlags: ['-nostdlib', '-Wl,--no-entry'] });

function frames(binary, commands, { node = process.execPath, flags = [] } = {}) {
  const batch = commandFile(['b inner', 'run', ...commands]);
  const command = [node, fixture('editors/callback.mjs'), module()];
  const { stdout } = redwarf(['debug', '--debugger', tool(binary), '--batch', batch, ...flags, '--', ...command]);
  return stdout.slice(stdout.lastIndexOf('#0')).trim().split('\n');
}

const FOLDED = [
  /#0:? .*inner ?\(depth=2\)/,
  /#1\.\.\d+:? +\d+ frames of the engine \(JavaScript: deliver, ask\)$/,
  /#\d+:? .*outer ?\(depth=1\)/,
  /#\d+\.\.\d+:? +\d+ frames of the engine \(JavaScript: größe/,
].map((line) => expect.stringMatching(line));

test.each([
  ['gdb', 'node22'],
  ['gdb18', 'node24'],
  ['gdb', 'node26'],
  ['lldb', undefined],
])("%s folds the engine's frames, and names JavaScript functions (%s)", (binary, node) => {
  expect(frames(binary, ['bt'], { node: node && tool(node) })).toEqual(FOLDED);
});

test("the program's frames keep their numbers and their text", () => {
  const lines = frames('gdb', ['where', 'pipe info stack | grep outer']);
  expect(lines).toEqual([...FOLDED, lines[2]]);
});

test.each(['gdb', 'lldb'])('--show-host gives every frame in %s', (binary) => {
  const lines = frames(binary, ['bt'], { flags: ['--show-host'] });
  expect(lines.join()).not.toContain('of the engine');
  expect(lines.join()).toMatch(/outer.*node::Start/);
});
