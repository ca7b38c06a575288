import { chmodSync, existsSync, mkdirSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { topLevelCommands } from '../../dist/src/debug/gdb-batch.js';
import { writeHostName } from '../../dist/src/debug/host-names.js';
import { ByteWriter } from '../../dist/writer/bytes.js';
import { cliPath, commandFile, compileNative, compileWasm, redwarf, run, tempFolder, tool } from '../support/index.js';
import { debugWasm } from './support.js';

const echo = () => compileWasm('debug/echo.c');

describe('before any debugger starts', () => {
  const folder = tempFolder();
  const trace = join(folder, 'started');
  const spy = join(folder, 'gdb');
  writeFileSync(spy, `#!/bin/sh\ntouch '${trace}'\n`);
  chmodSync(spy, 0o755);
  writeFileSync(join(folder, 'text.wasm'), 'not a module');
  writeFileSync(join(folder, 'empty.wasm'), '\0asm\x01\0\0\0');

  test.each([
    [() => [join(folder, 'text.wasm')], 1, /text\.wasm: not a WebAssembly file/],
    [() => [join(folder, 'empty.wasm')], 1, /empty\.wasm: .*_start/],
    [() => [join(folder, 'absent.wasm')], 1, /absent\.wasm: no such file/],
    [() => [echo(), '--batch', 'absent.gdb'], 1, /absent\.gdb: no such file/],
    [() => [echo(), '--dir', 'absent'], 1, /^redwarf: --dir absent: no such folder/],
    [() => [echo(), '--env', 'NAME'], 2, /--env takes NAME=VALUE/],
    [() => [echo(), '--arch', 'riscv64'], 3, /needs --engine wasm2c/],
    [() => [echo(), '--debugger', 'absent-gdb'], 3, /absent-gdb: no such program/],
  ])('a mistake gets one line (%#)', (args, status, message) => {
    const result = redwarf(['debug', '--debugger', spy, ...args()]);
    expect(result).toMatchObject({ status, stdout: '', stderr: expect.stringMatching(message) });
    expect(result.stderr.trim().split('\n')).toHaveLength(1);
    expect(existsSync(trace)).toBe(false);
  });

  test('a missing debugger gets advice', () => {
    const { status, stderr } = redwarf(['debug', echo()], { env: { PATH: tempFolder() } });
    expect([status, stderr]).toEqual([3, expect.stringContaining('apt install gdb')]);
  });

  test('forbidden ptrace gets advice, or the portable engine', () => {
    const debug = (...flags) =>
      run(compileNative('debug/no-ptrace.c'), [process.execPath, cliPath, 'debug', echo(), ...flags]);
    expect(debug('--engine', 'node')).toMatchObject({
      status: 3,
      stderr: expect.stringMatching(/forbids ptrace \(EPERM\).*SYS_PTRACE/),
    });
    expect(debug('--batch', commandFile(['break main', 'run']))).toMatchObject({
      stdout: expect.stringContaining('Breakpoint 1, main (argc=1'),
      stderr: 'redwarf: using --engine portable, since this system forbids ptrace\n',
    });
  });

  test("Debian's versioned LLDB is found, and its exit code is ours", () => {
    const path = tempFolder();
    for (const version of [9, 19])
      writeFileSync(join(path, `lldb-${version}`), `#!/bin/sh\nexit ${version}\n`, { mode: 0o755 });
    symlinkSync(tool('cat'), join(path, 'cat'));
    expect(redwarf(['debug', echo(), '--debugger', 'lldb'], { env: { PATH: path } }).status).toBe(19);
  });
});

test('a long argument arrives whole under the relay', () => {
  const long = 'é'.repeat(35_000);
  expect(debugWasm(echo(), ['run'], { flags: ['--', long], input: '' }).said('run')).toContain(`[${long}]`);
});

test.each([
  ['gdb', []],
  ['gdb', ['--no-relay']],
  ['lldb', []],
])('under %s %j the guest gets input, arguments, environment and folders', (binary, extra) => {
  const [folder, temporary] = [tempFolder('a folder '), join(tempFolder(), "it's: ".padEnd(120, 'long'))];
  mkdirSync(temporary);
  writeFileSync(join(folder, 'note'), 'from the folder\n');
  const flags = [...extra, '--dir', `${folder}::/data`, '--env', 'GIVEN=a=b', '--', 'two words', '007', '--x', '<'];
  const { said, status } = debugWasm(echo(), ['print absent', 'b main', 'run', 'continue'], {
    binary,
    flags,
    input: 'typed\n',
    env: { INHERITED: 'yes', TMPDIR: binary === 'gdb' ? temporary : tempFolder() },
  });
  expect(said('print absent')).toMatch(/No symbol|undeclared identifier/);
  expect(said('run')).toMatch(/main ?\(argc=5, .* at .*echo\.c:\d+/);
  expect(said('continue')).toContain('[two words][007][--x][<] typed, from the folder, a=b, yes\n');
  expect(said('continue')).toMatch(/exited with (code 03|status = 3)/);
  expect([status, readdirSync(temporary)]).toEqual([0, []]);
});

test('a batch file may hold blocks, and sets the exit code with quit', () => {
  const script = [
    'break main',
    'commands',
    '  silent',
    '  if argc == 1',
    '    echo no \\',
    'arguments\\n',
    '  end',
    'end',
  ];
  const batch = commandFile([...script, 'python', 'if True:', '  print(6 * 7)', 'end', 'oops', 'run', 'quit 9']);
  const { stdout, status } = redwarf(['debug', echo(), '--batch', batch]);
  expect(stdout).toMatch(/42\nUndefined command: "oops".*\nno arguments\n$/);
  expect(status).toBe(9);
});

test('a GDB script splits into top-level commands', () => {
  const script = '# note\n\ndefine twice\n while 0\n end\nend\npython print(1)\npy\nif x:\n  y\nend\r\nif-not-a-block';
  expect(topLevelCommands(script)).toEqual([
    ['define twice', ' while 0', ' end', 'end'],
    ['python print(1)'],
    ['py', 'if x:', '  y', 'end'],
    ['if-not-a-block'],
  ]);
});

test.each([
  ['main', 'host::main'],
  ['_ZN4node5StartEiPPc', 'host::node::Start'],
  ['_ZN2v88internal12_GLOBAL__N_16InvokeEPNS0_7IsolateE', 'host::v8::internal::Invoke'],
  ['_Z3run5Queue', 'host::run'],
  ['_ZN8wasmtime4main17h0123456789abcdefE', 'host::wasmtime::main'],
])('%s is shown as %s', (symbol, name) => {
  const out = new ByteWriter();
  writeHostName(out, Buffer.from(`other\0${symbol}\0more`), 'other\0'.length);
  expect(Buffer.from(out.view()).toString()).toBe(`${name}\0`);
});
