// Code whose DWARF was written before the session: the output of `attach`, and a process under `redwarf/register`.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { describe, expect, test } from 'vitest';
import { printed } from '../engines/node/support.js';
import { withRunningNode } from '../support/attach.js';
import { compileWasm, gdb, redwarf, root, tempFolder } from '../support/index.js';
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
    expect(debug(root, shelving, ['run'], 'lldb')).not.toContain('redwarf:');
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

  test.each(['gdb', 'gdb18'])('%s has them without the module too', (binary) => {
    const commands = [`tbreak ${SHELVED} if left_total == 3`, 'run', 'print book->next == books', 'print left_label'];
    const watching = ['watch left_total', 'watch newest->pages', 'continue', 'continue'];
    const alone = commandLine(module, 'shelve', { isAlone: true });
    const text = debug(root, alone, [...commands, ...watching, 'continue'], binary);
    expect([printed(text), newValues(text)], text).toEqual([
      ['1', '0x400 "left"'],
      ['4', '7'],
    ]);
  });

  test('plain GDB refuses to compute with an element of a slice, and its script keeps a watchpoint', () => {
    const plain = (module, name, commands) => {
      const { stdout, stderr } = gdb(commands, commandLine(module, name, { isAlone: true }).slice(1));
      return stdout + stderr;
    };
    const inRust = ['break marks.rs:2', 'run', 'print marks[1] == 4', 'print marks[1].__value == 4'];
    expect(printed(plain(compileWasm('applications/marks.rs'), 'grade', inRust))).toEqual(['true']);
    const start = [`source ${join(root, 'debugger/redwarf_gdb.py')}`, `tbreak ${SHELVED}`, 'run'];
    const text = plain(module, 'shelve', [...start, 'watch newest', 'watch left_total', 'continue', 'continue']);
    expect(newValues(text), text).toEqual(['3', '7']);
    expect(text).toContain('newest has no address here');
  });
});

test.each([
  ['the program', {}],
  ['a library', { shared: true }],
  ['a separate file', { attachFlags: ['--separate-debug', join(tempFolder(), 'host.debug')] }],
])('a host built with wasm2c has guest pointers, with the DWARF in %s', (_, options) => {
  const { program, folder } = attached(options);
  if (options.attachFlags) copyFileSync(options.attachFlags[1], join(folder, 'host.debug'));
  const commands = [
    'tbreak deposit',
    'run',
    'backtrace',
    'print account->next == &savings',
    'print account->owner[1] + 1',
  ];
  const text = debug(root, ['--', program], [...commands, 'watch deposits', 'continue', 'continue']);
  expect(text).toMatch(/#1 .*settle \(.*\) at .*library.c/);
  expect([printed(text), newValues(text)], text).toEqual([
    ['1', '101'],
    ['1', '2'],
  ]);
});

test.each(['gdb', 'lldb'])('a native command without WebAssembly gets advice in %s', (binary) => {
  expect(debug(root, ['--', 'true'], ['run'], binary)).toMatch(/loaded no WebAssembly.*redwarf attach/);
});

describe('--pid', () => {
  const folder = project({
    'dist/marks.wasm': readFileSync(compileWasm('applications/marks.rs')),
    'server.js': script(`const { grade } = load('marks');
      const shelf = load('left'); shelf.parse(1); shelf.parse(2);
      setInterval(grade, 10);
      if (process.env.BUSY) setInterval(() => load('left').parse(1), 200);
      console.log('ready');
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
      const inC = ['print left_total', 'print newest->next == &books[0]', 'print newest - newest->next'];
      const inRust = ['set language rust', 'break marks.rs:2 if marks[1] == 40', 'continue', 'print name'];
      for (const binary of ['gdb', 'gdb18']) {
        const text = debug(folder, subject, [...inC, ...inRust, 'print marks[2] + 1'], binary);
        expect(printed(text), text).toEqual(['3', '1', '1', '"second"', '51']);
      }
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

  test('REDWARF_ATTACH=lldb lets LLDB assign to a pointer variable, in a process that keeps loading modules', () =>
    withServer({ REDWARF_ATTACH: 'lldb', BUSY: '1' }, (subject) => {
      const commands = [`b ${SHELVED}`, 'c', 'p book = &books[1]', 'p book - books'];
      expect(debug(folder, subject, commands, 'lldb')).toMatch(/p book - books\n\(.*\) 1\n/);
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
