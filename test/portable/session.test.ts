import { describe, expect, test } from 'vitest';
import { lineOf } from '../debug/programs.js';
import { debugWasm, onTerminal } from '../debug/support.js';
import { assemble, NODES } from '../engines/node/support.js';
import { cliPath, commandFile, compileWasm, run } from '../support/index.js';
import { expectKinds, KINDS } from '../traps/kinds.js';

const PORTABLE = ['--engine', 'portable'];
const debug = (module, commands, options = {}) => debugWasm(module, commands, { flags: PORTABLE, ...options });
const at = (name, mark) => `${name}:${lineOf(`portable/${name}`, mark)}`;
const bare = (...options) => ['-nostdlib', `-Wl,--no-entry,--export=__main_void,${options}`];
const OUTPUT = '24 3.5 34359738369 6 1.5 0';

describe('in GDB', () => {
  const listed = `break ${at('orders.c', 'listed')}`;

  test.each(['gdb', 'gdb18'])('%s stops, steps, watches and assigns, with the sizes of Wasm', (binary) => {
    const { said } = debug(
      'portable/orders.c',
      [
        ...[listed, 'break factorial if n == 1', 'run', 'print *head->next', 'print sizeof(long) + sizeof(int *)'],
        ...['print (int *)&total == &total', 'print *head->next->next->next', 'continue', 'backtrace 5', 'delete'],
        ...['watch total', 'continue', 'delete', 'step', 'set var x = 9', 'continue'],
      ],
      { binary },
    );
    expect(said('print *head->next')).toMatch(/\{count = 1, item = 0x\w+ "pear", next = 0x\w+\}/);
    expect(said('print sizeof(long) + sizeof(int *)')).toMatch(/= 8$/);
    expect(said('print (int *)&total == &total')).toMatch(/= 1$/);
    expect(said('print *head->next->next->next')).toBe('Cannot access memory at address 0x0');
    expect(said('backtrace 5').match(/\w+ \(\w+=\d/g)).toEqual([
      ...[1, 2, 3, 4].map((n) => `factorial (n=${n}`),
      'main (argc=1',
    ]);
    expect(said('continue', 1)).toMatch(/Old value = 7\nNew value = 24\n.*\n.*priced\(1, half/);
    expect(said('step')).toContain('half (x=5)');
    expect(said('continue', 2)).toMatch(/^24 5\.5 .*exited with code 03/s);
  });

  test('functions can be called, and finish shows their results', () => {
    const calls = {
      'factorial(5)': '120',
      'half(3)': '1.5',
      'wide(1LL << 40, -1)': '4398046511103',
      'priced(2, 2.5)': '{cents = 2, tax = 2.5}',
      'weighed(2.5)': '{grams = 2.5}',
      'gross(priced(1, 0.25))': '1.25',
      'apply(factorial, 4)': '24',
      'chosen(3) + (chosen == factorial)': '7',
      'strlen("hello")': '5',
      'printf("%d %g %s\\n", 1, 2.5, head->item)': '11',
    };
    const { said, stdout } = debug('portable/orders.c', [
      ...[listed, 'run', ...Object.keys(calls).map((call) => `print ${call}`)],
      ...['print apply(0, 1)', 'frame', 'set var chosen = 0', 'set var chosen = factorial', 'print chosen'],
      ...['tbreak half', 'print half(9)', 'backtrace 3', 'continue', 'return', 'jump +1'],
      ...['half', 'priced', 'weighed', 'wide'].flatMap((name) => [`tbreak ${name}`, 'continue', 'finish']),
      'continue',
    ]);
    for (const [call, result] of Object.entries(calls)) expect(said(`print ${call}`).split(/\$\d+ = /)[1]).toBe(result);
    expect(said('print apply(0, 1)')).toContain('Wasm trap: null or mismatched indirect call');
    expect(said('frame')).toContain('// listed');
    expect(said('print chosen')).toMatch(/ 0x\w <factorial>$/);
    expect(said('backtrace 3')).toMatch(/half \(x=9\).*\n#1 {2}<function called from gdb>\n#2 {2}main/);
    expect(said('return')).toContain('cannot be made to return');
    expect(said('jump +1')).toContain('cannot be made to jump');
    expect(stdout.match(/(?<=Value returned is \$\d+ = ).*/g)).toEqual([
      ...['2.5', '{cents = 1, tax = 2.5}', '{grams = 1.5}', '34359738369'],
    ]);
    expect(stdout).toContain(OUTPUT);
  });

  test("optimized code has each frame's own values, which can be changed", () => {
    const { said, stdout } = debug(compileWasm('portable/optimized.c', { opt: 'O2' }), [
      ...[`tbreak ${at('optimized.c', 'bottom')}`, 'run', 'backtrace 4', 'frame 2', 'set var scale = 101'],
      'continue',
    ]);
    expect(said('backtrace 4').match(/depth=[1-3].*?\)/g)).toEqual([
      `depth=1, sum=${2 ** 40 + 5}, scale=2)`,
      `depth=2, sum=${2 ** 40 + 3}, scale=1)`,
      `depth=3, sum=${2 ** 40}, scale=0.5)`,
    ]);
    // Untouched, it prints 19.
    expect(stdout).toContain('219\n');
  });

  test('a Wasm local can be watched across a call', () => {
    const module = assemble(`(module (func $other (local $x i32) (local.set $x (i32.const 9)))
      (func $main (export "main") (local $n i32) (call $other) (local.set $n (i32.const 4)) (call $other)))`);
    const { said } = debug(module, ['break main', 'run', 'watch n', 'continue']);
    expect(said('continue')).toMatch(/Old value = 0\nNew value = 4\n/);
  });

  test("the overflow of redwarf's own stack is a trap", () => {
    const module = assemble(`(module (func $main (export "main") (local ${'i32 '.repeat(2000)}) (call $main)))`);
    const { stdout } = debug(module, ['run', 'continue']);
    expect(stdout).toMatch(/in main .*Wasm trap: redwarf's own stack is exhausted.*exited with code 0206/s);
  });

  test.each(['O0', 'O2'])('at -%s, an exception takes its frames with it', (opt) => {
    const module = compileWasm('portable/unwinding.cpp', {
      opt,
      flags: ['-fexceptions', '-fwasm-exceptions'],
      linkFlags: bare(),
    });
    const { said } = debug(module, [`break ${at('unwinding.cpp', 'caught')}`, 'run', 'backtrace', 'continue']);
    expect(said('backtrace')).toMatch(/^#0 {2}survive \(lives=3\).*\n#1 .* main \(\)/);
    expect(said('continue')).toContain('exited with code 041');
  });

  test('a step enters a constructor whose lines fall, where GDB ends the prologue in mid-line', () => {
    const flags = ['-fexceptions', '-fwasm-exceptions'];
    const { said } = debug(compileWasm('portable/unwinding.cpp', { flags, linkFlags: bare() }), [
      'break fall',
      'run',
      'step',
    ]);
    expect(said('step')).toMatch(/Guard \(.*depth=4\).*\n.*initializer$/);
  });

  test('no thread misses a breakpoint, and one that waits has its frames', () => {
    const module = compileWasm('portable/workers.c', {
      opt: 'O2',
      flags: ['-matomics', '-mbulk-memory'],
      linkFlags: bare('--import-memory', '--shared-memory', '--max-memory=1048576'),
    });
    const { said, stdout } = debug(module, [
      ...[
        ...['wait', 'last'].map((mark) => `dprintf ${at('workers.c', mark)},"${mark}\\n"`),
        'break tally if who == 1 && round == 7',
        'run',
        'print counts[1]',
        'thread apply 1 backtrace 1',
        'delete 3',
      ],
      ...['dprintf tally,"@%d\\n", who * round', 'continue'],
    ]);
    expect(said('print counts[1]')).toMatch(/= 6$/);
    expect(said('thread apply 1 backtrace 1')).toMatch(/#0 .*main \(\) at .*workers.c/);
    expect(stdout.match(/(?<=^@)[1-9]\d*/gm).map(Number)).toEqual(Array.from({ length: 13 }, (_, round) => round + 8));
    expect(stdout.match(/^last$/gm)).toHaveLength(2);
    expect(said('continue')).toContain('exited with code 050');
  });

  test('a trap stops with the frames still there', () => {
    const memory = 'memory access out of bounds';
    const kinds = {
      ...KINDS,
      l: memory,
      n: 'null or mismatched indirect call',
      g: `the stack in linear memory is exhausted (${memory})`,
    };
    expectKinds('udlng', { flags: PORTABLE, kinds });
  });

  test('Ctrl-C reaches a loop, a recursion, a sleep and a read, and the prompt keeps its input', async () => {
    const terminal = onTerminal([cliPath, 'debug', compileWasm('portable/patient.c'), ...PORTABLE]);
    const ask = (command, answer) => {
      terminal.type(`${command}\n`);
      return terminal.until(answer);
    };
    try {
      await ask('set confirm off\nset width 0\nset height 0', /\(gdb\) /);
      for (const [way, frame] of Object.entries({ l: 'main', r: 'branch', s: 'sleep', i: 'fgets' })) {
        await ask(`run ${way}`, /waiting/);
        terminal.type('\x03');
        await terminal.until(/SIGINT.*\(gdb\) /s);
        expect(await ask('backtrace', /in host \(\).*\(gdb\) /s)).toMatch(
          RegExp(way === 'l' || way === 'r' ? frame : 'main'),
        );
      }
      await ask('continue', /Continuing/);
      await ask('typed', /got typed\s+\..*exited normally/s);
    } finally {
      terminal.close();
    }
  });
});

test.each(['lldb', 'lldb21'])('%s stops, steps, watches, assigns and runs again', (binary) => {
  const { said, stdout } = debug(
    'portable/orders.c',
    [
      ...[`b ${at('orders.c', 'listed')}`, 'breakpoint set -n factorial -c n==1', 'run', 'expression *head->next'],
      ...['expression head->next->count + sizeof(long)', 'continue', 'bt 5', 'breakpoint delete 2'],
      ...['watchpoint set variable total', 'continue', 'watchpoint delete 1', 'step', 'expression x = 9', 'finish'],
      ...['step', 'finish', 'continue', 'run', 'continue'],
    ],
    { binary },
  );
  expect(said('expression *head->next')).toMatch(/count = 1\s+item = 0x\w{8} "pear"/);
  expect(said('expression head->next->count + sizeof(long)')).toMatch(/= 5$/m);
  expect(said('bt 5').match(/(?<=factorial\(n=)\d/g)).toEqual(['1', '2', '3', '4']);
  expect(stdout).toMatch(/old value: 7\nnew value: 24/);
  expect(said('finish')).toMatch(/Return value: \(double\) \$\d+ = 4.5/);
  expect(said('finish', 1)).toMatch(/Return value: \(price\) \$\d+ = \(cents = 1, tax = 4.5\)/);
  expect(stdout).toMatch(RegExp(`24 5.5 .*${OUTPUT}`, 's'));
});

test('LLDB calls functions, and knows function pointers', () => {
  const calls = {
    'factorial(5) + half(3)': '121.5',
    'gross(priced(1, 0.25))': '1.25',
    'apply(factorial, 4) + chosen(3)': '30',
    'chosen == factorial': 'true',
    'printf("%d %g %s\\n", 1, 2.5f, head->item)': '11',
  };
  const commands = [...Object.keys(calls), 'apply(0, 1)', '!head && half(1)', 'chosen'].map((text) => `p ${text}`);
  const { said, stdout } = debug(
    'portable/orders.c',
    [`b ${at('orders.c', 'listed')}`, 'run', ...commands, 'continue'],
    {
      binary: 'lldb',
    },
  );
  for (const [call, result] of Object.entries(calls)) expect(said(`p ${call}`)).toContain(`) ${result}\n`);
  expect(said('p apply(0, 1)')).toContain('cannot call apply: it has trapped');
  expect(said('p !head && half(1)')).toContain('cannot call half');
  expect(said('p chosen')).toMatch(/0x0000000\w \(wasm`factorial at orders.c/);
  expect(stdout).toContain(OUTPUT);
});

test('a newer Node, where the store is a second memory', () => {
  const batch = commandFile([
    `break ${at('orders.c', 'bottom')}`,
    'run',
    'up 3',
    'set var n = 5',
    'delete',
    'continue',
  ]);
  const { stdout } = run(Object.values(NODES).at(-1), [
    cliPath,
    'debug',
    compileWasm('portable/orders.c'),
    ...PORTABLE,
    '--batch',
    batch,
  ]);
  expect(stdout).toMatch(/#3 .* factorial \(n=4\).*exited with code 03/s);
});

test('a try_table leaves the frames that an exception came through', () => {
  const text = `(module (tag $tag)
    (func $fall (param $depth i32) (if (i32.eqz (local.get $depth)) (then (throw $tag)))
      (call $fall (i32.sub (local.get $depth) (i32.const 1))))
    (func $main (export "main") (result i32) (local $rounds i32)
      (block $caught (try_table (catch_all $caught) (call $fall (i32.const 9))))
      (loop $again
        (if (i32.lt_u (local.tee $rounds (i32.add (local.get $rounds) (i32.const 1))) (i32.const 5))
          (then (try_table (catch $tag $again) (call $fall (i32.const 3))))))
      (local.get $rounds)))`;
  const batch = commandFile(['run']);
  const args = [cliPath, 'debug', assemble(text, ['--enable-exceptions']), ...PORTABLE, '--batch', batch];
  expect(run(Object.values(NODES).at(-1), args, { timeout: 120_000 }).stdout).toContain('exited with code 05');
});

test('a 64-bit module gets a 64-bit machine', () => {
  const module = compileWasm('portable/unwinding.cpp', {
    target: 'wasm64',
    flags: ['-fexceptions', '-fwasm-exceptions'],
    linkFlags: bare(),
  });
  const { said } = debug(module, [
    'break fall if depth == 2',
    'run',
    'print sizeof(&guard)',
    'up',
    'print guard',
    'print fall(1)',
  ]);
  expect(said('print sizeof(&guard)')).toMatch(/= 8$/);
  expect(said('print guard')).toMatch(/= \{mark = 3\}$/);
  expect(said('print fall(1)')).toContain('64-bit module cannot be called');
});
