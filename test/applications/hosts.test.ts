// Code whose DWARF was written before the session: the output of `attach`, and a process under `redwarf/register`.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { describe, expect, test } from 'vitest';
import { printed } from '../engines/node/support.js';
import { withRunningNode } from '../support/attach.js';
import { compileWasm, redwarf, root, tempFolder } from '../support/index.js';
import { attached, cli } from '../wasm2c/build.js';
import { python } from '../wasmtime/hosts.js';
import { debug, newValues, project, SHELVED, script, shelf } from './project.js';

describe('a host that embeds Wasmtime', () => {
  const host = python('51', 'winch');
  const commandLine = (module, name, { isAlone = false } = {}) => {
    const folder = tempFolder();
    cli(['attach', module, host.compile(module), '-o', join(folder, 'app.cwasm')]);
    if (!isAlone) copyFileSync(module, join(folder, 'app.wasm'));
    return ['--', ...host.commandLine(join(folder, 'app.cwasm'), { invoke: [name] })];
  };
  const module = shelf('left', { more: ['applications/shelve.c'] });
  const shelving = commandLine(module, 'shelve');

  test('has guest pointers in GDB', () => {
    const commands = [
      `tbreak ${SHELVED} if left_total == 3`,
      'run',
      'print book->next == &books[0]',
      'print left_label',
    ];
    const text = debug(root, shelving, [...commands, 'watch left_total', 'continue', 'delete', 'continue']);
    expect([printed(text), newValues(text)]).toEqual([['1', '0x400 "left"'], ['7']]);
    expect(text).not.toContain('redwarf:');
  });

  test('has assignable pointers in LLDB', () => {
    const commands = [`b ${SHELVED}`, 'run', 'c', 'p book = book->next', 'p book->pages'];
    expect(debug(root, shelving, commands, 'lldb')).toContain('p book->pages\n(int) 1\n');
  });

  test('indexes a Rust slice', () => {
    const grading = commandLine(compileWasm('applications/marks.rs'), 'grade');
    const commands = [
      'set language rust',
      'break marks.rs:2 if marks[1] == 40',
      'run',
      'print marks[2] == 50',
      'print name',
    ];
    expect(printed(debug(root, grading, commands))).toEqual(['true', '"second"']);
  });

  test('shows guest addresses without the module too, and says what is different', () => {
    const commands = [
      `tbreak ${SHELVED} if pages == 2`,
      'run',
      'print (long)book->next == (long)books',
      'print left_label',
    ];
    const alone = commandLine(module, 'shelve', { isAlone: true });
    const text = debug(root, alone, [...commands, 'watch -l left_total', 'continue']);
    expect([printed(text), newValues(text)]).toEqual([['1', '0x400 "left"'], ['7']]);
    expect(text.match(/for a plain debugger/g)).toHaveLength(1);
  });
});

test.each([false, true])('a host built with wasm2c keeps the guest’s DWARF (in a library: %s)', (shared) => {
  const { program } = attached({ shared });
  const text = debug(root, ['--', program], ['break settle', 'run', 'backtrace']);
  expect(text).toMatch(/#0 .*settle \(.*\) at .*library.c/);
});

test('a native command without WebAssembly gets advice', () => {
  expect(debug(root, ['--', 'true'], ['run'])).toMatch(/loaded no WebAssembly.*redwarf attach/);
});

describe('--pid', () => {
  const folder = project({
    'dist/marks.wasm': readFileSync(compileWasm('applications/marks.rs')),
    'server.js': script(`const { grade } = load('marks');
      const shelf = load('left'); shelf.parse(1); shelf.parse(2);
      setInterval(grade, 10); console.log('ready');
      process.stdin.on('data', () => console.log(shelf.parse(4)));`),
  });

  /** Gives `use` the arguments that attach to a server, which must then go on as before. */
  async function withServer(env, use) {
    const args = ['--import', join(root, 'dist/src/register.js'), 'server.js'];
    const server = spawn(process.execPath, args, { cwd: folder, env, stdio: ['pipe', 'pipe', 'inherit'] });
    try {
      const lines = createInterface(server.stdout);
      await once(lines, 'line');
      use(['--pid', String(server.pid)]);
      server.stdin.write('\n');
      expect(await once(lines, 'line')).toEqual(['7']);
    } finally {
      server.kill('SIGKILL');
    }
  }

  test('GDB and LLDB stop in a running process', () =>
    withServer({}, (subject) => {
      const commands = ['print left_total', 'print newest->next->pages', 'break marks.rs:2', 'continue', 'print marks'];
      expect(printed(debug(folder, subject, commands))).toEqual(['3', '1', expect.stringMatching(/{30?, 40?, 50?}/)]);
      expect(debug(folder, subject, ['b marks.rs:2', 'c', 'v name'], 'lldb')).toMatch(/name = "(first|second)"/);
    }));

  test('REDWARF_ATTACH gives it the pointers of a lone program', () =>
    withServer({ REDWARF_ATTACH: 'gdb' }, (subject) => {
      const inC = ['print newest->next == &books[0]', 'watch left_total'];
      const inRust = ['set language rust', 'break marks.rs:2 if marks[1] == 40', 'continue', 'print name'];
      const text = debug(folder, subject, [...inC, ...inRust], 'gdb18');
      expect(printed(text), text).toEqual(['1', '"second"']);
      expect(text).not.toContain('redwarf:');
    }));

  test('says what to do about a process that has registered nothing, or is gone', async () => {
    const pid = await withRunningNode(['-e', 'console.log(1); process.stdin.resume()'], (pid) => {
      const { status, stderr } = redwarf(['debug', '--pid', String(pid)]);
      expect([status, stderr]).toEqual([3, expect.stringContaining('--import redwarf/register')]);
      return pid;
    });
    expect(redwarf(['debug', '--pid', String(pid + 2 ** 22)]).stderr).toContain('no such process');
  });
});
