import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { withRunningNode } from '../../support/attach.js';
import { compileNative, compileWasm, gdb, lldb, output, run, tempFolder } from '../../support/index.js';
import { apiTour } from './judge.js';
import { counter, NODES, printed, REGISTER } from './support.js';

const node = process.execPath;
const plain = counter('plain');
const other = counter('other');
const shared = counter('shared', {
  flags: ['-matomics', '-mbulk-memory'],
  linkFlags: ['-Wl,--import-memory,--shared-memory,--initial-memory=131072,--max-memory=131072'],
});
const tour = apiTour();
const scenario = (name) => ['--expose-gc', join(import.meta.dirname, 'instances.js'), name, plain, other, shared];

function preload(code) {
  const path = join(tempFolder(), 'preload.cjs');
  writeFileSync(path, code);
  return ['--require', path];
}

describe('an application', () => {
  const expected = output(node, tour);

  test.each([
    [
      'koffi is missing',
      `const M = require('module'), load = M._load;
      M._load = (name, ...rest) => load(name === 'koffi' ? 'no-such-package' : name, ...rest);`,
      /npm install koffi/,
    ],
    [
      'a module fails late',
      `const fs = require('fs'), open = fs.openSync;
      fs.openSync = (path, mode, ...rest) => open(mode === 'r+' ? '/no/such/file' : path, mode, ...rest);
      require('module').syncBuiltinESMExports();`,
      /without debug information/,
    ],
  ])('runs on with one warning when %s', (_, sabotage, warning) => {
    const { stdout, stderr } = run(node, [...preload(sabotage), ...REGISTER, ...tour]);
    expect(stdout).toBe(expected);
    expect(stderr.trim().split('\n')).toEqual([expect.stringMatching(warning)]);
  });

  test('stops in a module however it was loaded, and goes on after a trap', () => {
    const visits = Array(5).fill(['print step', 'continue']).flat();
    const commands = ['break plain_bump', 'run', ...visits, 'up', 'print by', 'continue', 'continue'];
    const { stdout } = gdb(commands, [node, ...REGISTER, ...tour]);
    expect(printed(stdout)).toEqual(['1', '2', '3', '4', '5', '0']);
    expect(stdout).toMatch(
      /SIGTRAP.*\n.* in wasm trap: division by zero \(\)\n#1 .* divide \(by=0\) at .*counter.c:21/,
    );
    expect(stdout).toContain('trap threw RuntimeError divide by zero');
    expect(stdout).toContain('exited normally');
  });
});

// From Node 24, a builtin sets up each frame, and another sees each indirect call.
test.each(['node24', 'node26'])('%s steps into calls and out of them as the native build does', (name) => {
  const commands = ['break ledger.c:36', 'run', 'step', 'step', 'backtrace 3', 'info args', 'finish', 'next', 'next'];
  const story = ({ stdout }) => stdout.match(/^(\d+\t.*|#\d|amount = .*)/gm);
  const wasi = [join(import.meta.dirname, 'applications/wasi.js'), compileWasm('node/ledger.c')];
  const native = story(gdb(commands, [compileNative('node/ledger.c')]));
  expect(native).toContain('#2');
  expect(story(gdb(commands, [NODES[name], ...REGISTER, ...wasi]))).toEqual(native);
});

test('an unchecked V8 gets a warning and lines, but no values', () => {
  const future = preload("Object.defineProperty(process.versions, 'v8', { value: '99.1.0' });");
  const commands = ['break counter.c:12', 'run', 'print step', 'print plain_count'];
  const { stdout, stderr } = gdb(commands, [node, ...future, ...REGISTER, ...tour]);
  expect(stderr).toContain('V8 99.1');
  expect(stdout).toMatch(/plain_bump .* at .*counter.c:12/);
  expect(printed(stdout).filter((value) => value !== '<optimized out>')).toEqual([]);
  expect(stdout).toContain('step=<optimized out>');
});

describe('modules, instances and workers', () => {
  // Each guest stop: the module, then its argument and its own instance's global.
  const GUEST_STOPS = [
    ['plain', 1, 100],
    ['plain', 2, 200],
    null,
    ['other', 3, 300],
    ['shared', 4, 400],
    ['plain', 5, 500],
    ['shared', 6, 404],
    ['plain', 7, 700],
  ];
  const script = (print) => [
    'run',
    `${print} plain_count`,
    ...GUEST_STOPS.flatMap((stop) => [
      'continue',
      ...(stop ? [`${print} step`] : []),
      `${print} ${stop?.[0] ?? 'plain'}_count`,
    ]),
  ];
  const expected = [100, ...GUEST_STOPS.flatMap((stop) => stop?.slice(1) ?? [])].map(String);
  const commandLine = [node, ...REGISTER, ...scenario('several')];

  test('GDB reads the memory of each frame, and of a host frame only while there is one instance', () => {
    const { stdout, stderr } = gdb(['break counter.c:11', ...script('print')], commandLine);
    expect(printed(stdout)).toEqual(expected);
    expect(stderr.match(/Cannot access memory/g)).toHaveLength(1);
  });

  test('LLDB does too', () => {
    const { stdout } = lldb(['breakpoint set -f counter.c -l 11', ...script('expression --')], commandLine);
    expect(Array.from(stdout.matchAll(/^\(int\) \$\d+ = (\d+)/gm), ([, value]) => value)).toEqual(expected);
  });

  test('a debugger that attaches later sees lines, arguments and globals', async () => {
    await withRunningNode([...REGISTER, ...scenario('late')], (pid) => {
      const inGdb = gdb([`attach ${pid}`, 'print plain_count', 'break plain_bump', 'continue', 'print step']);
      expect(printed(inGdb.stdout)).toEqual(['800', '0']);
      const inLldb = lldb([
        `process attach -p ${pid}`,
        'b counter.c:12',
        'continue',
        'frame variable before',
        'detach',
      ]);
      expect(inLldb.stdout).toContain('before = 800');
    });
  });

  test('the images of collected modules and of ended workers are removed', () => {
    const { added, left, kept } = JSON.parse(output(node, [...REGISTER, ...scenario('churn')]));
    expect(added).toBeGreaterThanOrEqual(30);
    expect({ left, kept }).toEqual({ left: 0, kept: 2 });
  });
});
