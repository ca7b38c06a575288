import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { page } from '../support/docs.js';
import { cliPath, compileWasm, output, redwarf, run, tempFolder, tool } from '../support/index.js';
import { denseMap } from '../support/maps.js';
import { commandNames, help } from './help.js';

const wasm = compileWasm(['embed/tally.c', 'embed/other.c', 'embed/crowd.c'], {
  linkFlags: ['-nostdlib', '-Wl,--no-entry,--export-all'],
});
const program = compileWasm('debug/echo.c');
const map = JSON.stringify(denseMap(readFileSync(wasm)));
const TRANSFORM = ['transform', 'app.wasm', '--map', 'map.json'];

function project() {
  const cwd = tempFolder();
  copyFileSync(wasm, join(cwd, 'app.wasm'));
  writeFileSync(join(cwd, 'map.json'), map);
  return cwd;
}

test('every command has an example in its help, and a row in the manual', () => {
  const names = commandNames();
  expect(names).toContain('debug');
  for (const name of names) {
    expect(help(name)).toMatch(RegExp(`^Examples:\\n {2}redwarf ${name} `, 'm'));
    expect(page('docs/cli.md')).toMatch(RegExp(`^\\| \`${name}[ \`]`, 'm'));
  }
});

test("each of the manual's exit codes comes from its example, with one line of explanation", () => {
  const rows = [...page('docs/cli.md').matchAll(/^\| (\d) .*`redwarf (.*)` *\|$/gm)];
  expect(rows.map(([, code]) => code)).toEqual(['0', '1', '2', '3']);
  for (const [, code, command] of rows) {
    const result = redwarf(command.split(' '), { cwd: project() });
    expect(result).toMatchObject({ status: +code, stdout: '', stderr: expect.stringMatching(/^redwarf: .*\n$/) });
  }
});

test('the map, the module and the output may each be a pipe', () => {
  const cwd = project();
  output(process.execPath, [cliPath, ...TRANSFORM, '-o', 'app.elf'], { cwd });
  const piped = (args, input) => redwarf(['transform', ...args, '-o', '-'], { cwd, input, encoding: 'buffer' }).stdout;
  const expected = readFileSync(join(cwd, 'app.elf'));
  expect(piped(['app.wasm', '--map', '-'], Buffer.from(map)).equals(expected)).toBe(true);
  expect(piped(['-', '--map', 'map.json'], readFileSync(wasm)).equals(expected)).toBe(true);
});

test.each([
  ['transform - --map - -o out', 2, 'only one input can come from standard input'],
  ['transform app.wasm --map - -o out', 1, 'standard input: '],
  ['attach app.wasm - -o out', 1, 'standard input: not the output of a known compiler'],
  ['transform app.wasm --map map.json -o - --report -', 2, 'two outputs go to standard output'],
  ['transform app.wasm --map map.json -o ./app.wasm', 2, './app.wasm is an input'],
  ['transform app.wasm --map map.json -o out --report absent/report', 1, 'absent/report: cannot write: no such file'],
  ['transform app.wasm --map map.json -o out --report /dev/full', 1, '/dev/full: cannot write: no space'],
  ['debgu app.wasm', 2, 'Did you mean debug?'],
])('%s fails, and writes nothing', (command, status, message) => {
  const cwd = project();
  const result = redwarf(command.split(' '), { cwd, input: 'text' });
  expect(result).toMatchObject({ status, stdout: '', stderr: expect.stringContaining(`redwarf: ${message}`) });
  expect(readdirSync(cwd).sort()).toEqual(['app.wasm', 'map.json']);
});

test('Ctrl-C among the writes leaves no new file, and the old one whole', async () => {
  const cwd = project();
  writeFileSync(join(cwd, 'app.elf'), 'old');
  // Nobody reads it, so the command waits there with its first output written.
  output('mkfifo', ['report'], { cwd });
  const before = readdirSync(cwd);
  const child = spawn(process.execPath, [cliPath, ...TRANSFORM, '-o', 'app.elf', '--report', 'report'], { cwd });
  const exit = once(child, 'exit');
  await vi
    .waitUntil(() => readdirSync(cwd).length > before.length, { timeout: 150_000 })
    .finally(() => child.kill('SIGINT'));
  expect(await exit).toEqual([null, 'SIGINT']);
  expect(readdirSync(cwd)).toEqual(before);
  expect(readFileSync(join(cwd, 'app.elf'), 'utf8')).toBe('old');
});

describe('on a terminal', () => {
  /** What the last line showed, in turn. */
  function linesOf(command) {
    const env = { TERM: 'xterm', NODE: process.execPath, CLI: cliPath };
    const { stdout } = run('script', ['-qc', `"$NODE" "$CLI" ${command}`, '/dev/null'], { cwd: project(), env });
    return stdout.split('\r\x1b[K').filter(Boolean);
  }

  test('progress rises, and is erased before the summary', () => {
    const lines = linesOf(`${TRANSFORM.join(' ')} -o out`);
    const percents = lines.flatMap((line) => /^redwarf: translating (\d+)%$/.exec(line)?.[1] ?? []).map(Number);
    expect(percents).toEqual([0, 33, 66]);
    expect(lines.at(-1)).toMatch(/^redwarf: .*functions.*\r\n$/);
  });

  test('progress is erased before an error', () => {
    expect(linesOf('attach app.wasm map.json -o out')).toEqual([
      "redwarf: reading the compiler's output",
      expect.stringMatching(/^redwarf: map.json: not the output of a known compiler/),
    ]);
  });
});

describe('a command loads only what it needs', () => {
  function loadedBy(args) {
    const folder = tempFolder();
    output(process.execPath, [cliPath, ...args], { cwd: project(), env: { NODE_V8_COVERAGE: folder } });
    const { result } = JSON.parse(readFileSync(join(folder, readdirSync(folder)[0]), 'utf8'));
    // The command's own modules are bundled, so they are known by a function or class that they define.
    const defined = result.flatMap(({ url, functions }) =>
      url.includes('/dist/') ? functions.map(({ functionName }) => functionName) : [],
    );
    const packages = ['koffi', 'wabt', 'elfy'];
    return [
      ...['Translator', 'deriveMap', 'runSession'].filter((name) => defined.includes(name)),
      ...packages.filter((name) => result.some(({ url }) => url.includes(`/node_modules/${name}/`))),
    ];
  }

  test('--help', () => expect(loadedBy(['--help'])).toEqual([]));
  test('transform', () => expect(loadedBy([...TRANSFORM, '-o', 'out'])).toEqual(['Translator']));
});

describe('redwarf debug says what to do', () => {
  test.each([
    ['wasmtime', /wasmtime is not on PATH: .*install/],
    ['wasm2c', /needs wasm2c on PATH .*apt install wabt/],
    ['wavm', /wavm is not on PATH: install/],
  ])('without %s', (engine, advice) => {
    const args = ['debug', program, '--engine', engine, '--debugger', tool('gdb')];
    expect(redwarf(args, { env: { PATH: tempFolder() } })).toMatchObject({
      status: 3,
      stderr: expect.stringMatching(advice),
    });
  });

  test('without a C compiler', () => {
    const PATH = tempFolder();
    symlinkSync(tool('wasm2c'), join(PATH, 'wasm2c'));
    const { status, stderr } = redwarf(['debug', program, '--engine', 'wasm2c', '--debugger', tool('gdb')], {
      env: { PATH },
    });
    expect([status, stderr]).toEqual([3, expect.stringMatching(/needs cc on PATH .*apt install gcc/)]);
  });

  test.each([
    ['platform', 'darwin', /this is darwin: use a Linux container/],
    ['arch', 'arm64', /this is linux on arm64: .*--engine wasmtime or wasm2c/],
  ])('where process.%s is %s', (key, value, advice) => {
    const pretend = `Object.defineProperty(process, '${key}', { value: '${value}' })`;
    const env = { NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(pretend)}` };
    const result = redwarf(['debug', program, '--engine', 'node'], { env });
    expect(result).toMatchObject({ status: 3, stderr: expect.stringMatching(advice) });
  });
});

describe('`--` ends the options', () => {
  // `dap` and `serve` take no file, and for `debug` what follows may be a command.
  test.each(commandNames().filter((name) => !['dap', 'serve', 'debug'].includes(name)))('of %s', (name) => {
    const flags = {
      transform: '--map m -o o',
      check: '--map m',
      attach: '-o o',
      pin: '-o o',
      instrument: '-o o',
      golden: '--map m',
      'wavm-compile': '-o o',
    };
    const operands = ['-absent', ...(['attach', 'map'].includes(name) ? ['-other'] : [])];
    const { status, stderr } = redwarf([name, ...(flags[name]?.split(' ') ?? []), '--', ...operands], { input: '' });
    expect([status, stderr]).toEqual([1, 'redwarf: ./-absent: no such file or directory\n']);
  });

  test('and the file is read', () => {
    const cwd = project();
    copyFileSync(wasm, join(cwd, '-x.wasm'));
    expect(redwarf(['lookup', '--', '-x.wasm', '0', '1'], { cwd }).stdout).toMatch(/offset 0x0:.*\n.*offset 0x1:/);
  });
});

test("an error does not pass a name's control characters to the terminal", () => {
  expect(redwarf(['dump', '\x1b[2J']).stderr).toBe('redwarf: \\x1b[2J: no such file or directory\n');
});
