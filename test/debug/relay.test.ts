import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { cached, compileNative, fixture, output, tempFolder } from '../support/index.js';
import { debugNative, nativeSessionArguments, onTerminal, type Session } from './support.js';

// Not position-independent, as Node is not: the program lies among the guest's addresses.
const program = () => compileNative('relay/host.c', { flags: ['-fno-pie'], linkFlags: ['-no-pie'] });
const launch = () => ({ program: program(), args: [], containsGuest: true });

/** What a translated location expression does first. */
const ANNOUNCE = 'print *(char *)(0xffff000000000000 | (long)memory)';

describe.each(['gdb', 'gdb18'])('guest addresses in %s', (binary) => {
  let said: Session['said'];
  beforeAll(() => {
    ({ said } = debugNative(
      { launch: launch() },
      [
        ...['break checkpoint', 'run memory', ANNOUNCE, 'print (char *)1024', 'print *(int *)8', 'x/4xb 65534'],
        ...['x/xb 0x400000', 'set var *(int *)65534 = 1', 'print $xmm0.v2_double[0]', 'watch *(int *)2048'],
        ...['continue', 'set var *(int *)2048 = 100', 'continue', 'continue', 'continue', ANNOUNCE],
        ...['x/s 0x400000', 'backtrace 3', 'finish', 'continue', 'delete', 'continue'],
      ],
      { binary },
    ));
  });

  test('reads and writes go to linear memory', () => {
    expect(said('print (char *)1024')).toMatch(/= 0x400 "guest text"$/);
    expect(said('continue', 3)).toContain('counter 120');
  });

  test('null and the end of memory are errors, also where the host has bytes', () => {
    expect(said('print *(int *)8')).toBe('Cannot access memory at address 0x8');
    expect(said('x/4xb 65534')).toBe('0xfffe:\t0x00\t0x00\tCannot access memory at address 0x10000');
    expect(said('x/xb 0x400000')).toContain('Cannot access memory at address 0x400000');
    expect(said('set var *(int *)65534 = 1')).toContain('Cannot access memory');
  });

  test('a hardware watchpoint follows memory that moves', () => {
    expect(said('continue')).toMatch(/Hardware watchpoint 2.*Old value = 0\nNew value = 10\n/s);
    expect(said('continue', 4)).toMatch(/Old value = 120\nNew value = 7\n/);
  });

  test('guest data wins over the host, which still unwinds', () => {
    expect(said('x/s 0x400000')).toMatch(/"over the host"$/);
    expect(said('backtrace 3')).toMatch(/#0 +checkpoint .*#1 .* in use_memory .*#2 .* in main /s);
  });

  test('SSE registers are served', () => {
    expect(said('print $xmm0.v2_double[0]')).toMatch(/= 1.5$/);
    expect(said('finish')).toMatch(/Value returned is \$\d+ = 3$/);
  });
});

describe.each(['gdb', 'gdb18'])('running under the relay in %s', (binary) => {
  const ODD_ARGUMENTS = ['a b', '', '<', "it's", '\\', '$HOME', 'two\nlines', 'é'];
  const folder = tempFolder('with space ');
  const redirected = `run x "y z" < "${folder}/in" > "${folder}/out"`;
  let session: Session;
  beforeAll(() => {
    writeFileSync(join(folder, 'in'), 'from a file\n');
    session = debugNative(
      { launch: launch(), args: ODD_ARGUMENTS },
      [
        ...['run', 'set environment COLOUR=dark red', 'set cwd /usr', redirected, 'run signal', 'continue'],
        ...['run abort', 'continue', 'tbreak use_threads', 'run threads', 'info threads', 'next', 'next', 'next'],
        ...['print done', 'break work', 'run threads', 'continue', 'delete', 'run exec'],
      ],
      { binary, input: 'typed\n', env: { COLOUR: 'blue' }, cwd: '/' },
    );
  });

  test('the program gets its arguments, input and environment, and gives its exit code', () => {
    const echoed = ODD_ARGUMENTS.map((word) => `[${word}]`).join('');
    expect(session.said('run').replace(/\d+\)/, 'N)')).toBe(
      `${echoed} stdin=typed COLOUR=blue cwd=/\n[Inferior 1 (process N) exited with code 010]`,
    );
  });

  test('a later run takes new arguments, redirections and settings', () => {
    expect(readFileSync(join(folder, 'out'), 'utf8')).toBe('[x][y z] stdin=from a file COLOUR=dark red cwd=/usr\n');
  });

  test('signals stop the program and are then delivered', () => {
    expect(session.said('run signal')).toContain('Program received signal SIGUSR1');
    expect(session.said('continue')).toContain('handled 10');
    expect(session.said('continue', 1)).toContain('Program terminated with signal SIGABRT');
  });

  test('a thread shows only once it has stopped', () => {
    expect(session.said('info threads').split('\n')).toHaveLength(2);
    expect(session.said('run threads', 1)).toMatch(/Thread 2 hit Breakpoint 2, work /);
    expect(session.said('continue', 2)).toContain('worker gave 99');
  });

  test('other threads run while a line that waits for them is stepped', () => {
    expect(session.said('print done')).toMatch(/= 99$/);
  });

  test('exec is followed', () => {
    expect(session.said('run exec')).toMatch(/is executing new program.*worker gave 99/s);
  });

  test('there is no noise', () => {
    expect(session.stdout).not.toMatch(/warning|New Thread|libthread_db|Remote/i);
    expect(session.stderr).toBe('');
  });
});

test('on a terminal, the program reads it and Ctrl-C stops the program once', async () => {
  const terminal = onTerminal(nativeSessionArguments({ launch: launch() }));
  const prompt = () => terminal.until(/\(gdb\) /);
  try {
    await prompt();
    terminal.type('run wait\n');
    await terminal.until(/waiting/);
    terminal.type('\x03');
    expect(await prompt()).toContain('Program received signal SIGINT');
    terminal.type('\x03');
    expect(await prompt()).toContain('Quit');
    terminal.type('signal SIGTERM\n');
    expect(await terminal.until(/Program (terminated with|received) signal \w+,/)).toContain(
      'terminated with signal SIGTERM',
    );
    await prompt();
    terminal.type('run word\n');
    await terminal.until(/\[word\]/);
    terminal.type('typed\n');
    expect(await prompt()).toContain('stdin=typed');
  } finally {
    terminal.close();
  }
});

test.each([
  ['gdb', true],
  ['gdb', false],
  ['lldb', false],
])("%s (relay: %s) does not stop in the host's main, and keeps the engine's arguments", (binary, relay) => {
  const plan = { launch: { program: program(), args: ["engine's"], env: { COLOUR: 'green' } }, args: ['one'], relay };
  const { said } = debugNative(plan, ['b main', 'run', 'run two'], { binary, input: 'typed\n' });
  expect(said('run')).toContain("[engine's][one] stdin=typed COLOUR=green");
  expect(said('run two')).toContain("[engine's][two] stdin= COLOUR=green");
});

test("a backtrace names the host's functions", () => {
  const { said } = debugNative({ launch: { program: program(), args: [] } }, ['run abort', 'info stack']);
  expect(said('info stack')).toMatch(/in host::abort \(\).*in host::main \(\)/s);
});

test.each(['aarch64', 'riscv64'])('guest addresses work in front of qemu-%s', (arch) => {
  const source = fixture('relay/host.c');
  const foreign = cached(`host-${arch}`, [readFileSync(source)], (path) =>
    output(`${arch}-linux-gnu-gcc`, ['-g', source, '-o', path]),
  );
  const sysroot = `/usr/${arch}-linux-gnu`;
  const emulator = { arch, program: `qemu-${arch}`, args: ['-L', sysroot], sysroot };
  const { said } = debugNative(
    { launch: { program: foreign, args: [], containsGuest: true, emulator } },
    [
      ...['break checkpoint', 'run memory', ANNOUNCE, 'print (char *)1024', 'x/xb 65536'],
      ...['watch *(int *)2048', 'continue', 'delete', 'run again'],
    ],
    { binary: 'gdb-multiarch', input: 'typed\n' },
  );
  expect(said('print (char *)1024')).toMatch(/= 0x400 "guest text"$/);
  expect(said('x/xb 65536')).toContain('Cannot access memory at address 0x10000');
  expect(said('continue')).toContain('New value = 10');
  expect(said('run again')).toMatch(/\[again\] stdin=typed .*exited with code 01/s);
});
