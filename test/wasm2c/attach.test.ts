import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { compileWasm, fixture, lldb, output, run, tempFolder } from '../support/index.js';
import { at, attached, cli, HOST, WABT } from './build.js';
import { frames, nativeProgram, session } from './transcript.js';

const STOPS = {
  scale: [`tbreak ${at('scale')} if value == 12`, 'run', 'info args', 'info locals', 'up', 'p total', 'p round'],
  bottom: [`tbreak ${at('bottom')}`, 'continue', 'p levels', 'up 2', 'p levels'],
  deposit: [`tbreak ${at('deposit')}`, 'continue', 'p amount', 'p rate', 'p interest', 'p account->balance'],
  globals: ['p deposits', 'p current.next->balance', 'set var amount = 100'],
  host: [`tbreak ${at('host callback', HOST)}`, 'continue', 'p amount', 'p statistics'],
  backtrace: ['bt'],
  end: ['continue'],
};

/** The lines of a transcript that give a value or are the program's output. */
const values = (outputs) =>
  Object.values(outputs)
    .join('')
    .match(/^(\$\d+ = |\w+ = |\d+ in ).*/gm);

/** The frames that the native build has too, without the name of the callback, which differs. */
const sourceFrames = (text) =>
  frames(text)
    .filter((frame) => !/@bank/.test(frame))
    .map((frame) => frame.replace(/^\w+notify/, 'notify'));

const native = session(STOPS, [nativeProgram()]);

function expectSound({ linked, original }) {
  const { stdout } = run('llvm-dwarfdump', ['--verify', linked]);
  // Whatever we do, the linker's merging of strings offends the last check, and GCC's call sites in the host another.
  const verdict = stdout.slice(0, stdout.indexOf('Verifying .debug_str_offsets'));
  expect(verdict.replaceAll('error: Call site entry nested', '')).toMatch(/^(?!.*error).*<wasm>/s);
  const loaded = (path) =>
    output('objdump', ['-s', '-j', '.text', '-j', '.rodata', '-j', '.eh_frame', path]).replace(path, '');
  expect(loaded(linked)).toBe(loaded(original));
}

const EXACT = {
  'gcc, wabt 1.0.40': {},
  'clang, wabt 1.0.40': { cc: 'clang' },
  'gcc, wabt 1.0.32, not PIE, DWARF 4, compressed': { wabt: '1.0.32', flags: ['-no-pie', '-gdwarf-4', '-gz'] },
  'clang, wabt 1.0.32, a shared library, a section each': {
    wabt: '1.0.32',
    cc: 'clang',
    shared: true,
    flags: ['-ffunction-sections'],
  },
  "gcc, the C included in the host's": { flags: ['-DAMALGAMATED'] },
  'gcc, three outputs without names': { wasm2cFlags: ['--num-outputs=3', '--no-debug-names'] },
  'gcc -O2, pinned, a shared library': { flags: ['-O2'], pinFlags: [], shared: true },
  'clang -O2, pinned, wabt 1.0.32': { flags: ['-O2'], pinFlags: [], cc: 'clang', wabt: '1.0.32' },
};

test('the native build gives the expected values', () => {
  expect(values(native)).toEqual(expect.arrayContaining(['scaled = 36', expect.stringMatching(/= 5000000000$/)]));
  expect(sourceFrames(native.backtrace)).toHaveLength(4);
});

test.each(Object.entries(EXACT))('%s: values and backtraces are those of the native build', (_, options) => {
  const built = attached(options);
  const seen = session(STOPS, [built.program]);
  expect(values(seen)).toEqual(values(native));
  expect(sourceFrames(seen.backtrace)).toEqual(sourceFrames(native.backtrace));
  expect(built.report.notes.join()).not.toContain('unpinned');
  expectSound(built);
});

describe.each(['gcc', 'clang'])('%s -O0', (cc) => {
  const built = attached({ cc });
  const start = `break ${at('host call', HOST)}`;

  test.each(['step', 'next'])('%s passes through wrappers and over accessors', (command) => {
    const steps = { start: [start, 'run', 'step'], walk: Array(command === 'step' ? 70 : 45).fill(command) };
    const lines = (program) =>
      Object.values(session(steps, [program]))
        .join('')
        .match(/^\d+\t.*/gm);
    expect(lines(built.program)).toEqual(lines(nativeProgram(cc)));
  });

  test('LLDB steps from the host into the guest and shows both', () => {
    const commands = [
      `b ${at('host call', HOST)}`,
      'run',
      'step',
      'v rounds',
      `b ${at('indirect')}`,
      'c',
      'step',
      'v value',
      'bt',
    ];
    const { stdout } = lldb(commands, [built.program]);
    expect(stdout).toContain('(int) rounds = 6');
    expect(stdout).toContain('(int) value = 33');
    const backtrace = stdout.slice(stdout.lastIndexOf('(lldb) bt'));
    expect(backtrace.match(/(library|host)\.c:\d+/g).slice(0, 3)).toEqual([
      at('halve'),
      at('indirect'),
      at('host call', HOST),
    ]);
  });
});

describe.each([
  ['gcc', '-O1', '1.0.32'],
  ['gcc', '-O2', '1.0.32'],
  ['gcc', '-O2', '1.0.40'],
  ['clang', '-O2', '1.0.40'],
])('%s %s, wabt %s, unpinned', (cc, level, wabt) => {
  const built = attached({ cc, wabt, flags: [level] });

  test('the report warns, and inlined functions have their own frames', () => {
    expect(built.report.notes.join()).toContain('optimized build of unpinned C');
    const { functions } = JSON.parse(cli(['map', built.wasm, built.original]).stdout);
    expect(functions.some(({ inlines }) => inlines)).toBe(true);
    const steps = { first: ['break main', 'run', `break ${at('host callback', HOST)}`, 'continue', 'bt'] };
    expect(sourceFrames(session(steps, [built.program]).first)).toEqual(sourceFrames(native.backtrace));
    expectSound(built);
  });
});

test('a clone that GCC specialized for a constant has the name, lines and values of its source function', () => {
  const built = attached({ flags: ['-O2', '-fno-inline-functions-called-once', '-fipa-cp-clone'] });
  expect(output('nm', [built.original]).match(/w2c_bank_deposit.*/g)).toEqual([
    expect.stringMatching(/\.(constprop|isra)\./),
  ]);
  const steps = { stop: ['break deposit', 'run', 'delete', `until ${at('notify')}`, 'p amount', 'p rate', 'bt'] };
  const [seen, expected] = [built.program, nativeProgram()].map((program) => session(steps, [program]));
  expect(values(seen)).toEqual(values(expected));
  expect(sourceFrames(seen.stop)).toEqual(sourceFrames(expected.stop));
});

test('two modules in one executable are attached one after the other', () => {
  const source = fixture('wasm2c/unwind.c');
  const second = compileWasm(source, { linkFlags: ['-nostdlib', '-Wl,--no-entry'] });
  const generated = join(tempFolder(), 'second.c');
  output(WABT['1.0.40'], [second, '-n', 'second', '-o', generated]);
  const built = attached({ flags: [generated, `-I${dirname(generated)}`, fixture('wasm2c/second-host.c')] });
  cli(['attach', second, built.program, '-o', built.program]);
  const { stop } = session({ stop: [`break ${at('calls middle', source)}`, 'run', 'p wide', 'bt'] }, [built.program]);
  expect(stop).toContain('$1 = 5000000000');
  expect(frames(stop).slice(0, 2)).toEqual([
    `outer@${at('calls middle', source)}`,
    `entry@${at('calls outer', source)}`,
  ]);
  expect(values(session(STOPS, [built.program]))).toEqual(values(native));
});
