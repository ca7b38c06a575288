import { copyFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { cliPath, compileWasm, root, run, tempFolder } from '../support/index.js';
import { debugWasm, onTerminal } from './support.js';

const SOURCES = ['cache/caller.c', 'cache/tally.c'];
const WHICH = `python print('standby' in open(f'/proc/{gdb.selected_inferior().pid}/cmdline').read())`;

/** `path` holds the first build, until the debugger's command `rebuild` puts the edited one there. */
function builds(options = {}) {
  const [first, edited] = [[], ['-DEDITED']].map((flags) => compileWasm(SOURCES, { ...options, flags }));
  const path = join(tempFolder(), 'app.wasm');
  copyFileSync(first, path);
  return { first, edited, path, rebuild: `shell cp '${edited}' '${path}'` };
}

test.each(['gdb', 'gdb18'])('in %s the first run takes over the process that started with the session', (binary) => {
  const commands = ['break tally', 'run', WHICH, 'print divisor', 'print calls', 'run', WHICH, 'print entries[1].name'];
  const { said } = debugWasm(compileWasm(SOURCES), commands, { binary, flags: ['--', 'first'] });
  expect([said(WHICH), said(WHICH, 1)]).toEqual(['True', 'False']);
  expect([said('print divisor'), said('print calls')]).toEqual(['$1 = 1', '$2 = 0']);
  expect(said('print entries[1].name')).toContain('"elm"');
});

test.each([
  ['run one two', 'Breakpoint 1, main (argc=3'],
  [['set environment ADDED=1', 'run'], 'Breakpoint 1, main (argc=1'],
  [['set cwd /', 'run'], 'Breakpoint 1, main (argc=1'],
])('but not after %s', (start, stop) => {
  const { said, stdout } = debugWasm(compileWasm(SOURCES), ['break main', start, WHICH]);
  expect(stdout).toContain(stop);
  expect(said(WHICH)).toBe('False');
});

test('nor once the module has been built again, and nothing of it runs unasked', () => {
  const { path, rebuild } = builds();
  const { stdout } = debugWasm(path, [rebuild, 'run'], { flags: ['--', 'first'] });
  expect(stdout.match(/^(a weight of|oak) \d/gm)).toEqual(['a weight of 4', 'oak 2', 'oak 3']);
});

test('a pointer is named after the data of the build that runs', () => {
  const { path, rebuild } = builds();
  const { said } = debugWasm(path, ['break tally', 'run', 'print &entries[1]', rebuild, 'run', 'print &entries[1]']);
  const [before, after] = [0, 1].map((nth) => / (0x\w+) <entries\+8>$/.exec(said('print &entries[1]', nth))?.[1]);
  expect([before, after]).not.toContain(undefined);
  expect(after).not.toBe(before);
});

test.each(['gdb', 'gdb18', 'lldb'])('%s shows the listing of the build that runs', (binary) => {
  const { first, edited, path, rebuild } = builds({ linkFlags: ['-Wl,--strip-debug'] });
  const lastStop = (module, commands) => {
    const { said } = debugWasm(module, ['b tally', ...commands, 'run', 'list'], { binary });
    return said('list');
  };
  const fresh = lastStop(edited, []);
  expect(fresh).toMatch(/local\.[gs]et/);
  expect(lastStop(path, ['run', 'list ', 'kill', rebuild])).toBe(fresh);
  expect(lastStop(first, [])).not.toBe(fresh);
});

test.each(['portable', 'wasm2c'])('%s keeps the earlier build, and says so', async (engine) => {
  const { path, edited } = builds();
  const terminal = onTerminal([cliPath, 'debug', path, '--engine', engine]);
  try {
    await terminal.until(/\(gdb\) /);
    copyFileSync(edited, path);
    expect(await terminal.until(/Start another/)).toContain(`${path} has changed`);
  } finally {
    terminal.close();
  }
});

test('Ctrl-C cancels a run that waits for the process, and the next run works', async () => {
  const stall = join(tempFolder(), 'stall.cjs');
  writeFileSync(
    stall,
    `const request = process.argv.find((word) => word.endsWith('node-standby.json'));
    const pause = (time) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, time);
    if (request) {
      while (!require('node:fs').existsSync(require(request).awaited)) pause(20);
      require('node:fs').writeSync(1, 'awaited');
      pause();
    }`,
  );
  const module = compileWasm(SOURCES);
  vi.stubEnv('NODE_OPTIONS', `--require ${JSON.stringify(stall)}`);
  const terminal = onTerminal([cliPath, 'debug', module]);
  vi.unstubAllEnvs();
  try {
    await terminal.until(/\(gdb\) /);
    terminal.type('break tally\nrun\n');
    await terminal.until(/awaited/);
    terminal.type('\x03');
    await terminal.until(/interrupted before the program started.*\(gdb\) /s);
    terminal.type('run\n');
    expect(await terminal.until(/Breakpoint 1, tally \(divisor=1\)/)).not.toContain('Python');
  } finally {
    terminal.close();
  }
});

test('progress shows on a terminal once a second has passed and someone waits, and is erased', () => {
  const script = `
    import { lateProgress } from ${JSON.stringify(join(root, 'dist/src/system/progress.js'))};
    lateProgress(Infinity)('too soon', 0.5);
    lateProgress(-1000, () => false)('unseen', 0.5);
    const show = lateProgress(-1000);
    show('marking', 0.5);
    show('marking', 1);`;
  const env = { TERM: 'xterm', NODE: process.execPath, SCRIPT: script };
  const { stdout } = run('script', ['-qc', '"$NODE" --input-type=module -e "$SCRIPT"', '/dev/null'], { env });
  expect(stdout.split('\r\x1b[K')).toEqual(['', 'redwarf: marking 50%', '']);
});
