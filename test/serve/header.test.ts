// `include/redwarf.h`, in the host of `fixtures/serve/host.c`, whose scenarios check themselves.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { commandFile, fixture, gdb, lldb, output, redwarf, run, tempFolder } from '../support/index.js';
import { entryFor, MODULES } from './modules.js';
import { buildHost, header, serverCommand } from './support.js';

const folder = tempFolder();
for (const [name, bytes] of Object.entries(MODULES)) {
  const { memory } = new WebAssembly.Instance(new WebAssembly.Module(bytes)).exports;
  writeFileSync(join(folder, `${name}.wasm`), bytes);
  writeFileSync(join(folder, `${name}.memory`), new Uint8Array(memory.buffer));
}
for (const name of ['bump', 'other', 'rival', 'apply'])
  writeFileSync(join(folder, `${name}.json`), JSON.stringify({ functions: [entryFor(name, '%p')] }));
writeFileSync(join(folder, 'bodiless.json'), JSON.stringify({ functions: [{ ...entryFor('bump', '%p'), index: 99 }] }));

const SERVED = { REDWARF_SERVE: `echo $$ > server.pid; exec ${serverCommand()}` };
const host = (scenario, flags = []) => [buildHost(fixture('serve/host.c'), flags), scenario, folder];

/** The messages of a scenario that has passed. */
function play(scenario, env = SERVED, flags = []) {
  const [program, ...args] = host(scenario, flags);
  const { stdout, stderr, status } = run(program, args, { env });
  expect([status, stdout], stderr).toEqual([0, 'finished\n']);
  return stderr.split('\n').slice(0, -1);
}

const printed = (text) => text.match(/(?<=^\$\d+ = |^\((?:volatile )?(?:int|bool)\) ).*/gm)?.join(' ');

describe('it compiles without warnings', () => {
  const WARNINGS = '-O2 -Werror -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Wcast-qual -Wformat=2'.split(' ');
  test.each([
    'gcc -xc -std=c99',
    'gcc -xc++ -std=c++11',
    'clang -xc -std=c17',
    'clang -xc++ -std=c++20',
    'aarch64-linux-gnu-gcc -xc',
    'clang -xc --target=wasm32-wasi',
  ])('%s', (command) => {
    const [compiler, ...flags] = command.split(' ');
    const args = [...flags, ...WARNINGS, '-DREDWARF_IMPLEMENTATION', '-S', header, '-o', '-'];
    expect(output(compiler, args)).toMatch(/^redwarf_open:/m);
  });
});

describe('debuggers', () => {
  const STOPS = Array(4).fill(['p amount', 'p calls', 'c']).flat();
  const TIERS = ['b bump', 'b other', 'run', ...STOPS];
  const underRedwarf = (commands, command, ...flags) =>
    redwarf(['debug', ...flags, '--batch', commandFile(commands), '--', ...command]).stdout;
  const SESSIONS = {
    'GDB 13': (commands, command) => gdb(commands, command, { env: SERVED }).stdout,
    'GDB 18': (commands, command) => gdb(commands, command, { env: SERVED, debugger: 'gdb18' }).stdout,
    LLDB: (commands, command) => lldb(commands, command, { env: SERVED }).stdout,
    'redwarf debug': underRedwarf,
    'redwarf debug with LLDB': (commands, command) => underRedwarf(commands, command, '--debugger=lldb'),
  };

  test.each(Object.keys(SESSIONS))('%s: a breakpoint follows its function through tiers and discards', (name) => {
    const shown = SESSIONS[name](TIERS, host('tiers'));
    expect(printed(shown), shown).toBe('1 1 2 1 3 2 4 1');
    expect(shown).toMatch(/^finished/m);
  });

  test.each(['GDB 13', 'LLDB'])('%s leaves no breakpoint in the code of a server that has died', (name) => {
    const shown = SESSIONS[name](['b bump', 'run', 'p amount', 'c'], host('dies'));
    expect([printed(shown), shown]).toEqual(['1', expect.stringMatching(/^finished/m)]);
  });

  test.each([
    ['a host', () => host('assigns')],
    ['a host at a fixed address', () => host('assigns', ['-no-pie'])],
    ["a shell's child", () => ['sh', '-c', '"$@"; exit', 'sh', ...host('assigns')]],
  ])("redwarf debug gives %s the guest's own pointers", (_, command) => {
    const commands = ['b bump if tally.self == &tally', 'run', 'p (long)&tally', 'watch tally.total', 'c'];
    const shown = underRedwarf(commands, command());
    expect([printed(shown), shown]).toEqual(['1024', expect.stringContaining('Old value = 100\nNew value = 101')]);
  });

  test.each(['gdb', 'lldb'])("%s names a function pointer by the table in its module's image", (name) => {
    const shown = underRedwarf(['b apply', 'run', 'p hook'], host('hooks'), `--debugger=${name}`);
    expect(shown).toMatch(/^(\$1 = )?\(int \(\*\)\(int\)\) 0x0*1 .*\btwice\b/m);
  });

  test("redwarf debug reads no global from another module's memory", () => {
    const ask = ['p unrelated', 'p rivalry', 'c'];
    const shown = underRedwarf(['b bump', 'b rival', 'run', ...ask, ...ask, ...ask], host('modules'));
    expect(printed(shown), shown).toBe('3 <optimized out> <optimized out> 9 3');
  });
});

test('ThreadSanitizer finds no race between four threads', () => {
  expect(play('threads', SERVED, ['-g', '-fsanitize=thread'])).toEqual([]);
});

test.each(['', '0'])('with REDWARF_SERVE=%s it does nothing', (REDWARF_SERVE) => {
  expect(play('idle', { REDWARF_SERVE })).toEqual([]);
});

test('a host can switch it on, and take its messages', () => {
  const [program, ...args] = host('enables');
  expect(run(program, args, { env: { COMMAND: serverCommand() } })).toMatchObject({
    stdout: 'told: add, module 1: expected a JSON object\nfinished\n',
    stderr: '',
  });
});

describe('the host runs on and is told once', () => {
  const SANITIZED = ['-g', '-fsanitize=address,undefined'];
  test.each([
    ['missing', { REDWARF_SERVE: '1', PATH: '/nowhere' }, /\(redwarf serve\): has ended: .*redwarf: .*not found/],
    ['silent', { REDWARF_SERVE: 'cat >/dev/null', REDWARF_TIMEOUT: '1' }, /did not answer in time/],
    ['another program', { REDWARF_SERVE: 'yes' }, /does not speak the protocol/],
    ['of another version', { REDWARF_SERVE: 'printf "error 1 7\\ntoo old"; cat >/dev/null' }, /: too old$/],
    ['cut short', { REDWARF_SERVE: 'read a; printf "register 0 99\\nELF"' }, /has ended/],
    ['counting wildly', { REDWARF_SERVE: 'printf "unregister 4000000000\\n"; cat >/dev/null' }, /no room/],
  ])('if the server is %s', (_, env, cause) => {
    expect(play('idle', env, SANITIZED)).toEqual([expect.stringMatching(cause)]);
  });

  test('if the server dies', () => {
    expect(play('dies', SERVED, SANITIZED)).toEqual([expect.stringContaining('has ended')]);
  });

  test('if it has closed our descriptors, and reused their numbers', () => {
    expect(play('closes_all')).toEqual([expect.stringContaining('which the host closed')]);
  });

  test('if it forks: the child has a server of its own', () => {
    expect(play('forks')).toEqual([expect.stringContaining('opened after the fork')]);
  });
});

test('time during which the host is stopped does not count', () => {
  const stopHost = `read _; pid=$(head -c 16 | tr -dc 0-9); kill -STOP $pid; sleep 3; kill -CONT $pid; sleep 0.1`;
  const REDWARF_SERVE = `${stopHost}; printf 'ok 1\\nok 1\\n'; cat >/dev/null`;
  expect(play('opens', { REDWARF_SERVE, REDWARF_TIMEOUT: '2' })).toEqual([]);
});

test('a bad request fails alone', () => {
  expect(play('refused')).toEqual([
    expect.stringMatching(/^redwarf: open, module 1: .*WebAssembly/),
    expect.stringMatching(/^redwarf: add, module 2: not valid UTF-8 JSON at line 2/),
    expect.stringMatching(/^redwarf: add, module 2: not valid UTF-8 JSON/),
    'redwarf: close, module 3: module 3 is not open',
    expect.stringMatching(/^redwarf: add, module 2: .*functions\[0\]/),
  ]);
});

test('the server is no child of the host, has none of its descriptors, and is out of reach of Ctrl-C', () => {
  expect(play('undisturbed')).toEqual([expect.stringContaining('has ended')]);
});

test('a message to a closed pipe raises no SIGPIPE', () => {
  expect(play('unread_errors', { REDWARF_SERVE: 'exit' })).toEqual([]);
});

describe('a host with a JIT interface of its own', () => {
  test('shares its list', () => {
    expect(play('shares_list', SERVED, ['-DOWN_INTERFACE'])).toEqual([]);
  });

  test('may have it in the same file', () => {
    const flags = ['-DOWN_INTERFACE', '-D_GNU_SOURCE=', '-DREDWARF_IMPLEMENTATION', '-DREDWARF_HOST_JIT_INTERFACE'];
    const program = join(folder, 'one-file');
    output('gcc', [...flags, `-I${join(header, '..')}`, fixture('serve/host.c'), '-o', program]);
    expect(output(program, ['shares_list', folder], { env: SERVED })).toBe('finished\n');
  });
});
