import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { debugWasm, launched } from '../debug/support.js';
import { assemble } from '../engines/node/support.js';
import { cliPath, compileWasm, run, tempFolder, tool } from '../support/index.js';
import { launchOn } from '../support/launch.js';
import { judgeBehaviour } from './judge.js';
import { AWKWARD_ARGUMENTS, PROGRAMS } from './programs.js';

const echo = PROGRAMS.arguments.wasm;
const bracketed = (words) => words.map((word) => `[${word}]\n`).join('');

test.each([
  ['node', ['files', 'folders', 'links', 'polling', 'clocks', 'high pointers', 'threads']],
  ['wasm2c', ['files', 'links', 'polling']],
  ['portable', ['folders', 'polling', 'broken pipe']],
])('on %s, programs do what their native builds do', (engine, only) => {
  expect(judgeBehaviour({ engine, only })).toEqual(only.map((program) => ({ program, equal: true })));
});

describe.each(['node', 'wasm2c'])('on %s', (engine) => {
  test('no path leads out of a folder', async () => {
    const outside = tempFolder();
    const host = join(outside, 'granted');
    mkdirSync(join(host, 'sub'), { recursive: true });
    for (const folder of [outside, host]) writeFileSync(join(folder, 'file'), '');
    const links = { up: '..', 'up-file': '../file', absolute: outside, chain: 'sub/../up', inside: 'sub' };
    for (const [name, target] of Object.entries(links)) symlinkSync(target, join(host, name));
    const { program, args } = await launchOn(engine, compileWasm('behaviour/open-each.c'), {
      dirs: [{ host, guest: '.' }],
    });
    const escapes = ['../file', 'sub/../../file', 'up/file', 'up/', 'up-file', 'absolute/file', 'chain/file'];
    expect(run(program, [...args, 'inside/../file', ...escapes]).stdout).toBe(
      `inside/../file: 0\n${escapes.map((path) => `${path}: Capabilities insufficient\n`).join('')}`,
    );
  });

  test('imported tables and globals of each reference type start as null', async () => {
    const module = assemble(`(module (import "a" "table" (table 2 externref)) (import "a" "function" (global funcref))
      (import "b" "object" (global (mut externref)))
      (func (export "__main_void") (result i32) (ref.is_null (table.get 0 (i32.const 1)))
        (ref.is_null (global.get 0)) (ref.is_null (global.get 1)) i32.add i32.add))`);
    const [program, ...args] = await launched(engine, module);
    expect(run(program, args).status).toBe(3);
  });
});

test('a shared library calls its own weak function directly', () => {
  const { said } = debugWasm(PROGRAMS['shared library'].wasm(), ['break sum<int>', 'run', 'backtrace 2']);
  expect(said('backtrace 2')).toMatch(/#0 .*sum<int> \(a=30, b=10\).*\n#1 .* main \(\) at /);
});

describe('arguments', () => {
  test.each(['gdb', 'gdb18'])('arrive intact under %s, even bytes that are not UTF-8', (binary) => {
    const commands = ['run', 'source bytes.gdb'];
    const cwd = tempFolder();
    writeFileSync(join(cwd, 'bytes.gdb'), Buffer.from('run a\xff%s\n', 'latin1'));
    const options = { binary, flags: ['--', ...AWKWARD_ARGUMENTS], cwd, encoding: 'latin1', input: '' };
    const { said } = debugWasm(echo(), commands, options);
    expect(Buffer.from(said('run'), 'latin1').toString()).toContain(bracketed(AWKWARD_ARGUMENTS));
    expect(said(commands[1])).toContain('[a\xff%s]\n');
  });

  test('arrive intact under LLDB, whatever TMPDIR holds', () => {
    const TMPDIR = tempFolder(`it's "q" \`x\` |%1 \\ $a `);
    const flags = ['--', ...AWKWARD_ARGUMENTS];
    const { said } = debugWasm(echo(), ['run', 'run other'], { binary: 'lldb', flags, env: { TMPDIR }, input: '' });
    expect(said('run')).toContain(bracketed(AWKWARD_ARGUMENTS));
    expect(said('run other')).toContain('[other]\nINHERITED');
  });

  test('on our own command line are refused if they are not UTF-8', () => {
    const { status, stderr } = run(tool('sh'), [
      '-c',
      `"$@" "$(printf '\\377')"`,
      'sh',
      process.execPath,
      cliPath,
      'debug',
      echo(),
      '--',
    ]);
    expect([status, stderr]).toEqual([2, expect.stringContaining('not UTF-8')]);
  });
});
