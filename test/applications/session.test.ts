import { copyFileSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { onTerminal } from '../debug/support.js';
import { printed } from '../engines/node/support.js';
import { cliPath, compileWasm, output, redwarf, root, run, tool } from '../support/index.js';
import { debug, newValues, project, SHELVED, script, shelf } from './project.js';

const isAlive = (pid) => existsSync(`/proc/${pid}`) && !/State:\sZ/.test(readFileSync(`/proc/${pid}/status`, 'utf8'));

async function eventually(holds) {
  for (let tries = 0; tries < 600 && !holds(); tries++) await setTimeout(100);
  expect(holds()).toBe(true);
}

describe('a Node script', () => {
  const folder = project({
    'app.js': script('const { parse } = load("left"); for (const n of process.argv.slice(2)) console.log(parse(n));'),
  });

  test('has guest pointers, conditions on globals and lasting watchpoints in GDB', () => {
    const commands = [`break ${SHELVED} if left_total == 3`, 'break main', 'run', 'print book->next == &books[0]'];
    const watching = ['print left_label', 'delete', 'watch left_total', 'watch newest', 'print &books[2]'];
    const text = debug(folder, ['app.js', '--', '1', '2', '4'], [...commands, ...watching, 'c', 'c', 'c']);
    const [isSame, label, third] = printed(text);
    expect([isSame, label]).toEqual(['1', expect.stringMatching(/ "left"$/)]);
    expect(newValues(text)).toEqual([/0x.*/.exec(third)[0], '7']);
    expect(text).toMatch(/^7\n.*exited normally/m);
  });

  test('has assignable pointers in LLDB, where parse is only the guest’s', () => {
    const commands = [
      'b parse',
      'run 5',
      `b ${SHELVED}`,
      'c',
      'p book = &books[1]',
      'p book->pages = 9',
      'p books[1].pages',
    ];
    const text = debug(folder, ['app.js'], commands, 'lldb');
    expect(text).toMatch(/stop reason = breakpoint 1.1\n.*parse\(pages=5\)/);
    expect(text).toMatch(/p books\[1\].pages\n\(int\) 9/);
  });
});

test.each([
  ['gdb', ['list parse', 'ptype struct book', 'break parse if pages == 2'], /Breakpoint 1 at /],
  ['lldb', ['list parse', 'type lookup book', 'b parse'], /Breakpoint 1: where = /],
])('%s knows a module before run, if a script of the application names it', (binary, commands, expected) => {
  const folder = project({
    'app.js': 'require("./pkg").parse(2);',
    'pkg/index.js': `const bytes = require('node:fs').readFileSync(\`\${__dirname}/../dist/left.wasm\`);
      module.exports = new WebAssembly.Instance(new WebAssembly.Module(bytes)).exports;`,
  });
  const text = debug(folder, ['app.js'], [...commands, 'run'], binary);
  expect(text).toMatch(/&books\[count\+\+\].*int pages;.*parse ?\(pages=2\)/s);
  expect(text).toMatch(expected);
});

test.each(['gdb', 'gdb18'])('%s reads conditions on Rust code as Rust, though they are set before run', (binary) => {
  const folder = project({
    'dist/marks.wasm': readFileSync(compileWasm('applications/marks.rs')),
    'app.js': script('load("marks").grade();'),
  });
  const breaks = ['break marks.rs:2 if marks[1] == 40', 'break marks.rs:2 if marks[2] as u8 == 5u8'];
  const commands = [...breaks, 'run', 'print name', 'continue', 'print name', 'print marks[1] == 40'];
  expect(printed(debug(folder, ['app.js'], commands, binary))).toEqual(['"first"', '"second"', 'true']);
});

describe('several memories', () => {
  const shared = shelf('shared', {
    flags: ['-matomics', '-mbulk-memory'],
    linkFlags: ['-Wl,--import-memory,--shared-memory,--initial-memory=131072,--max-memory=131072'],
  });
  const folder = project({
    'dist/right.wasm': readFileSync(shelf('right')),
    'dist/shared.wasm': readFileSync(shared),
    'modules.js': script(`const [left, right] = ['left', 'right'].map((name) => load(name));
      left.parse(1); right.parse(20); right.parse(30); left.parse(2);`),
    'instances.js': script(`const compiled = compile('left');
      const [first, second] = [0, 1].map(() => new WebAssembly.Instance(compiled).exports);
      first.parse(1); second.parse(20); second.parse(30); first.parse(2);`),
    'threads.js': script(`const { Worker, workerData } = require('node:worker_threads');
      const { compiled = compile('shared'), memory = new WebAssembly.Memory({ initial: 2, maximum: 2, shared: true }) } = workerData ?? {};
      new WebAssembly.Instance(compiled, { env: { memory } }).exports.parse(workerData ? 20 : 1);
      if (!workerData) new Worker(__filename, { workerData: { compiled, memory } });`),
  });
  const stopAtOneAndTwenty = [`break ${SHELVED} if pages == 1 || pages == 20`, 'run'];

  test('each module has its own, and a watchpoint stays in the one where it was set', () => {
    const inRight = ['print right_total', 'print left_total', 'print left_label', 'print right_label'];
    const text = debug(folder, ['modules.js'], [...stopAtOneAndTwenty, 'watch left_total', 'c', ...inRight, 'c', 'c']);
    expect(printed(text)).toEqual([
      '20',
      '1',
      expect.stringContaining('Cannot access'),
      expect.stringContaining('"right"'),
    ]);
    expect(newValues(text)).toEqual(['3']);
  });

  test('LLDB follows a pointer in the memory of its frame', () => {
    const commands = [`b ${SHELVED}`, 'run', 'c', 'c', 'p book->next->pages', 'c', 'p book->next->pages'];
    expect(debug(folder, ['modules.js'], commands, 'lldb').match(/^\(int\) \d+/gm)).toEqual(['(int) 20', '(int) 1']);
    expect(debug(folder, ['instances.js'], commands, 'lldb').match(/^\(int\) \d+/gm)).toEqual(['(int) 20', '(int) 1']);
  });

  test('so has each instance', () => {
    const commands = [...stopAtOneAndTwenty, 'watch left_total', 'c', 'print left_total', 'c', 'c'];
    const text = debug(folder, ['instances.js'], commands, 'gdb18');
    expect([printed(text), newValues(text)]).toEqual([['20'], ['3']]);
  });

  test('workers share one', () => {
    const text = debug(folder, ['threads.js'], [`tbreak ${SHELVED}`, 'run', 'watch shared_total', 'c', 'print pages']);
    expect([newValues(text), printed(text)]).toEqual([['21'], ['20']]);
  });
});

test('a module in a vm context stops, and its debug file is found beside it', () => {
  const folder = project({
    'dist/left.wasm.debug.wasm': readFileSync(shelf('left')),
    'app.js': `require('node:vm').runInNewContext(
      'WebAssembly.instantiate(bytes).then(({ instance }) => instance.exports.parse(6))',
      { bytes: require('node:fs').readFileSync('dist/left.wasm') });`,
    name: Buffer.from('\x14left.wasm.debug.wasm'),
  });
  const strip = ['--strip-debug', '--add-section', 'external_debug_info=name', 'dist/left.wasm'];
  output('llvm-objcopy', strip, { cwd: folder });
  expect(printed(debug(folder, ['app.js'], [`break ${SHELVED}`, 'run', 'print left_total']))).toEqual(['6']);
});

describe('child processes', () => {
  const spec = (from, pages) => `import { test } from '${from}'; import { load } from './shelf.cjs';
    test('parses', () => { const { parse } = load('left'); parse(${pages}); parse(${pages}0); });`;
  const vitest = join(root, 'node_modules/vitest');
  const folder = project({
    'one.test.mjs': spec('node:test', 1),
    'two.test.mjs': spec('node:test', 2),
    'one.spec.mjs': spec(`${vitest}/dist/index.js`, 1),
    'two.spec.mjs': spec(`${vitest}/dist/index.js`, 2),
    'check.sh': `#!/bin/sh\n"${process.execPath}" --test one.test.mjs two.test.mjs && echo all passed`,
    'parent.js': `require('node:child_process').spawn(process.execPath, ['child.js'], { stdio: 'inherit' })
      .on('exit', (code, signal) => require('node:fs').writeFileSync(process.argv[2], String(signal ?? code)));`,
    'child.js': script(`const { parse } = load('left');
      console.log('child', process.pid, 'of', process.ppid); parse(1); parse(2);`),
  });
  const inEach = ['print left_total', 'print book->next == books', 'continue'];

  test.each([
    ['node --test behind a shell script', ['./check.sh'], 'gdb', 'all passed'],
    [
      'vitest',
      [process.execPath, `${vitest}/vitest.mjs`, 'run', 'spec', '--maxWorkers=2', '--testTimeout=0'],
      'gdb18',
      '2 passed',
    ],
  ])('%s stops in each test file', (_, command, binary, success) => {
    const text = debug(
      folder,
      ['--', ...command],
      [`break ${SHELVED} if pages > 9`, 'run', ...inEach, ...inEach],
      binary,
    );
    expect(printed(text).sort()).toEqual(['1', '1', '11', '22']);
    expect(text).toContain(success);
  });

  test.each([
    ['node --test behind a shell script', ['./check.sh'], 'lldb', 'all passed'],
    [
      'vitest',
      [tool('node24'), `${vitest}/vitest.mjs`, 'run', 'spec', '--maxWorkers=1', '--testTimeout=0'],
      'lldb21',
      '2 passed',
    ],
  ])('%s stops in each test file in LLDB', (_, command, binary, success) => {
    const [file, line] = SHELVED.split(':');
    const points = [`breakpoint set -f ${file} -l ${line} -c 'pages > 9' -C 'p left_total' -G true`];
    const text = debug(folder, ['--', ...command], [...points, 'run'], binary);
    expect(text.match(/^\(int\) \d+/gm)?.sort(), text).toEqual(['(int) 11', '(int) 22']);
    expect(text).toContain(success);
  });

  test('LLDB also stops in a parent that has its module after a child', () => {
    const both = project({
      'both.js':
        script(`if (!process.argv[2]) require('node:child_process').execFileSync(process.execPath, ['both.js', '5']);
        load('left').parse(Number(process.argv[2] ?? 6));`),
    });
    const text = debug(both, ['--', tool('node24'), 'both.js'], ['b parse', 'run', 'bt', 'c', 'run', 'kill'], 'lldb');
    expect(
      text.match(/^ +frame #0.*pages=\d/gm).map((line) => line.at(-1)),
      text,
    ).toEqual(['5', '6', '5']);
    expect(text).toMatch(/frames of the engine \(JavaScript: /);
  });

  test('take the watchpoints on their globals with them', () => {
    const commands = ['break parse', 'run', 'watch left_total', 'run', 'print pages'];
    const text = debug(folder, ['parent.js', '--', 'rerun'], commands);
    expect(text).toContain('Watchpoint 2 deleted because its module is gone');
    expect(printed(text)).toEqual(['1']);
  });

  test.each(['gdb', 'lldb'])('end with %s', async (binary) => {
    const text = debug(folder, ['parent.js', '--', 'killed'], ['b parse', 'run'], binary);
    const pids = /child (\d+) of (\d+)/.exec(text).slice(1);
    await eventually(() => !pids.some(isAlive));
  });

  test('run on after detach', async () => {
    const text = debug(
      folder,
      ['parent.js', '--', 'detached'],
      ['break parse', 'run', 'watch left_total', 'c', 'detach'],
    );
    expect(newValues(text)).toEqual(['1']);
    const result = join(folder, 'detached');
    await eventually(() => existsSync(result) && readFileSync(result, 'utf8') === '0');
  });

  test('run on after LLDB detaches', async () => {
    debug(folder, ['parent.js', '--', 'left by LLDB'], ['b parse', 'run', 'process detach'], 'lldb');
    const result = join(folder, 'left by LLDB');
    await eventually(() => existsSync(result) && readFileSync(result, 'utf8') === '0');
  });

  test('survive Ctrl-C in LLDB, and read its terminal', async () => {
    const busy = project({
      'ask.js': script(`const { parse } = load('left'); console.log('asking');
        process.stdin.once('data', (text) => process.exit(parse(Number(text))));`),
    });
    const command = ['sh', '-c', 'cd "$0"; "$1" ask.js; echo "child: $?"', busy, process.execPath];
    const terminal = onTerminal([cliPath, 'debug', '--debugger', tool('lldb'), '--', ...command]);
    try {
      await terminal.until(/\(lldb\) /);
      terminal.type('run\n');
      await terminal.until(/asking/);
      terminal.type('\x03');
      await terminal.until(/signal SIGSTOP.*\(lldb\) /s);
      terminal.type('continue\n');
      await terminal.until(/resuming/);
      terminal.type('7\n');
      await terminal.until(/child: 7/);
    } finally {
      terminal.close();
    }
  });

  test('survive Ctrl-C, which shows the busy one', async () => {
    const busy = project({
      'spin.js': script(
        'const { parse } = load("left"); console.log("spinning"); while (!require("fs").existsSync("go")); parse(7);',
      ),
    });
    const command = ['sh', '-c', 'cd "$0"; sh -c \'"$0" spin.js; echo "middle: $?"\' "$1"; :', busy, process.execPath];
    const terminal = onTerminal([cliPath, 'debug', '--', ...command]);
    try {
      terminal.type('set pagination off\nrun\n');
      await terminal.until(/spinning/);
      terminal.type('\x03');
      await terminal.until(/received signal SIGINT.*\(gdb\) /s);
      copyFileSync(join(busy, 'spin.js'), join(busy, 'go'));
      terminal.type('break parse\ncontinue\n');
      await terminal.until(/parse \(pages=7\).*\(gdb\) /s);
      terminal.type('continue\n');
      await terminal.until(/middle: 0.*exited normally/s);
    } finally {
      terminal.close();
    }
  });
});

describe('says what to do about', () => {
  const folder = project({ 'idle.js': '', 'bare.js': script('load("left"); load("left");') });

  test('a command that loads no WebAssembly', () => {
    expect(debug(folder, ['idle.js'], ['run'])).toContain('loaded no WebAssembly');
  });

  test('a module without debug information, once', () => {
    output('llvm-objcopy', ['--strip-debug', 'dist/left.wasm'], { cwd: folder });
    expect(debug(folder, ['bare.js'], ['run']).match(/redwarf: .*/g)).toEqual([
      expect.stringMatching(/dist\/left.wasm has no debug information: give clang -g/),
    ]);
  });

  test('a missing koffi', () => {
    const sabotage = `const M = require('module'), load = M._load;
      M._load = (name, ...rest) => load(name === 'koffi' ? 'no-such-package' : name, ...rest);`;
    const cwd = project({ 'sabotage.cjs': sabotage });
    const { stderr } = run(
      process.execPath,
      ['-r', './sabotage.cjs', cliPath, 'debug', '--batch', '/dev/null', '--', 'true'],
      { cwd },
    );
    expect(stderr).toMatch(/the relay needs .* "npm install koffi"/);
  });

  test.each([
    [[], 2, 'name a module'],
    [['missing.js'], 1, 'missing.js: no such file'],
    [['--', 'no-such-program'], 3, 'no such program on PATH'],
    [['idle.js', '--engine', 'wasmtime'], 2, '--engine needs a module'],
  ])('redwarf debug %j', (args, status, message) => {
    expect(redwarf(['debug', ...args], { cwd: folder })).toMatchObject({
      status,
      stderr: expect.stringContaining(message),
    });
  });
});
