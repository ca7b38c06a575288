// DWARF that can be shown wrong, as real compilers and linkers write it. See docs/trust.md.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { check, formatCheck } from '../../dist/src/index.js';
import { DW_OP } from '../../dist/src/read/dwarf/constants.js';
import { debugWasm } from '../debug/support.js';
import { printed, REGISTER } from '../engines/node/support.js';
import { buildShapes } from '../inputs/build.js';
import { routes } from '../inputs/routes.js';
import { translated } from '../inputs/translated.js';
import { cached, compileNative, compileWasm, fixture, gdb, output, root, tool } from '../support/index.js';
import { identityMap } from '../support/maps.js';

/** `file:line` of the line that has a text. */
function lineWith(file, text) {
  const lines = readFileSync(fixture(`trust/${file}`), 'utf8').split('\n');
  return `${file}:${lines.findIndex((line) => line.includes(text)) + 1}`;
}

const LIBRARY = ['-nostdlib', '-Wl,--no-entry,--export-all,--allow-undefined'];

const lossesOf = (module, options) =>
  Object.fromEntries(translated(module, options).report.losses.map((loss) => [loss.reason, loss.names]));

const underRegister = (script, module, commands, options = {}) =>
  gdb(commands, [process.execPath, ...REGISTER, fixture(`trust/${script}`), module], { cwd: root, ...options }).stdout;

describe('an overridden weak function', () => {
  const files = ['trust/defaults.c', 'trust/overrides.c'];
  const commands = [
    ...['total', 'shorter', 'same_size', 'longer'].map((name) => `break ${name}`),
    ...['run', 'continue', 'continue', 'continue'],
  ];
  const stops = (text) =>
    [...text.matchAll(/^Breakpoint [\d.]+, (.*) at .*\/(.*)\n(.*)/gm)].map((match) => match.slice(1));

  test.each([[files], [files.toReversed()]])('has the source of the one that won, linked as %s', (order) => {
    const expected = stops(gdb(commands, [compileNative(order)]).stdout);
    expect(expected.map(([, place]) => place.split(':')[0])).toEqual(['defaults.c', ...Array(3).fill('overrides.c')]);
    expect(stops(debugWasm(compileWasm(order), commands).stdout)).toEqual(expected);
    expect(lossesOf(compileWasm(order))['duplicate-function']).toEqual(['shorter', 'longer', 'same_size']);
  });
});

describe("LLVM's arithmetic on the arguments of an optimized function", () => {
  const stop = lineWith('arithmetic.c', '// derived');
  const values = (text) => Object.fromEntries([...text.matchAll(/(\w+) = (-?\d+)$/gm)].map((match) => match.slice(1)));

  test.each([
    ['gdb', 4],
    ['gdb', 5],
    ['lldb', 4],
  ])('gives the native values in %s, with DWARF %i', (binary, version) => {
    const native = gdb([`break ${stop}`, 'run', 'info locals'], [compileNative('trust/arithmetic.c')]);
    const expected = values(native.stdout);
    const module = compileWasm('trust/arithmetic.c', { opt: 'O2', flags: [`-gdwarf-${version}`] });
    const ask = binary === 'gdb' ? 'info locals' : 'frame variable --no-args';
    const { said } = debugWasm(module, [`b ${stop}`, 'run', ask], { binary });
    expect(Object.keys(expected)).toHaveLength(17);
    expect(values(said(ask))).toEqual(expected);
  });
});

describe("the C library's errno", () => {
  const commands = [`break ${lineWith('errno.c', '// failed')}`, 'run', 'print errno', 'continue'];
  const agree = (text) => expect(printed(text)).toEqual([/errno is ([1-9]\d*)/.exec(text)[1]]);

  test('is what the program reads', () => agree(debugWasm('trust/errno.c', commands).stdout));

  test.each(['gdb', 'gdb18'])("is not the host's under register, in %s", (binary) =>
    agree(underRegister('run-wasi.mjs', compileWasm('trust/errno.c'), commands, { debugger: binary })),
  );
});

test("a shared library's variable is the one that the loader bound", () => {
  const module = compileWasm('trust/plugin.c', {
    target: 'wasm32-unknown-emscripten',
    flags: ['-fPIC', '-fvisibility=default'],
    linkFlags: ['-nostdlib', '-shared', '-Wl,--no-entry'],
  });
  const commands = [
    `break ${lineWith('plugin.c', '// visited')}`,
    'run',
    'print visits',
    'print own_visits',
    'continue',
  ];
  const text = underRegister('load-plugin.mjs', module, commands);
  expect(printed(text)).toEqual(['701', '21']);
  expect(text).toMatch(/^722$/m);
});

describe('an optimized function', () => {
  const module = compileWasm('trust/stale.c', { opt: 'O2' });
  const commands = [
    ...['// before reuse', '// after reuse'].map((text) => `break ${lineWith('stale.c', text)}`),
    'break pause_here',
    ...['run', 'print channel', 'continue', 'print channel'],
    ...Array(2).fill(['continue', 'up', 'print size']).flat(),
    ...['continue', 'up', 'print copy'],
  ];

  test('shows a variable until its local is reused, or its constant is too short', () => {
    const native = printed(gdb(commands, [compileNative('trust/stale.c')]).stdout);
    expect(native).toEqual(['5', '5', '8', '8', expect.stringContaining('first = 7')]);
    expect(printed(debugWasm(module, commands).stdout)).toEqual(['5', '<optimized out>', '8', '8', '<optimized out>']);
  });

  test('has each loss in the report, and still passes --strict', () => {
    const alone = compileWasm('trust/stale.c', { opt: 'O2', linkFlags: LIBRARY });
    expect(lossesOf(alone, { strict: true })).toMatchObject({
      'overwritten-local': expect.arrayContaining(['channel in calibrate']),
      'short-constant': ['copy in parse'],
    });
  });
});

test('a structure in the frame does not show the constants that it began with', () => {
  const commands = [`break ${lineWith('in-frame.c', '// first')}`, 'run', 'print tally.highest'];
  const module = compileWasm('trust/in-frame.c', { opt: 'O2' });
  expect(printed(gdb(commands, [compileNative('trust/in-frame.c')]).stdout)).toEqual(['9']);
  expect(printed(debugWasm(module, commands).stdout)).toEqual(['<optimized out>']);
  expect(lossesOf(module)['outdated-constant']).toContain('tally in main');
});

test('one doubtful witness does not convict a module of renumbered locals', () => {
  const module = readFileSync(compileWasm('trust/lone-witness.c', { opt: 'O2', linkFlags: LIBRARY }));
  // One range in a hundred starts after a write to another local. This makes the only one do so.
  const inFirstLocal = module.indexOf(Buffer.of(DW_OP.WASM_location, 0, 0, DW_OP.stack_value));
  expect(inFirstLocal).toBeGreaterThan(0);
  module[inFirstLocal + 2] = 1;
  expect(lossesOf(module)['stale-locals']).toBeUndefined();
});

describe('DWARF that is of no use', () => {
  const rewritten = (optimizer, flags) =>
    cached('rewritten.wasm', [readFileSync(buildShapes()), optimizer, flags], (path) =>
      output(optimizer[0], [...optimizer.slice(1), buildShapes(), ...flags, '-o', path]),
    );
  const CASES = [
    {
      name: "moved by npm's wasm-opt",
      build: () =>
        rewritten([process.execPath, join(root, 'node_modules/binaryen/bin/wasm-opt')], ['-g', '--asyncify']),
      warning: /the code has moved under the DWARF.*npm's binaryen.*Use the wasm-opt of/g,
      reason: 'moved-code',
    },
    {
      name: "erased by the wasm-opt that clang's -O2 runs",
      build: () => rewritten([tool('wasm-opt')], ['-O2']),
      warning: /the DWARF covers none of the module's code.*wasm-opt.*Compile with -c, then link without -O/g,
      reason: 'uncovered-code',
    },
  ];

  describe.each(CASES)('$name', ({ build, warning, reason }) => {
    test.each(routes)('is said once by %s, and gives no source', async (_, route) => {
      const text = await route(build(), ['info line shapes.c:1', 'info line area']);
      expect(text.match(warning)).toHaveLength(1);
      expect(text).not.toMatch(/\.c" (starts|is) at address/);
    });

    test('is said by check and under register, and fails --strict', () => {
      const bytes = readFileSync(build());
      expect(formatCheck(check(bytes, identityMap(bytes))).match(warning)).toHaveLength(1);
      const compile = 'new WebAssembly.Module(fs.readFileSync(process.argv[1]))';
      const { stderr } = gdb(['run'], [process.execPath, ...REGISTER, '-e', compile, build()], { cwd: root });
      expect(stderr.match(warning)).toHaveLength(1);
      expect(() => translated(bytes, { strict: true })).toThrow(reason);
    });
  });

  test("is only the C library's, where the program was compiled without -g", () => {
    const notes = (flags) => translated(compileWasm('trust/errno.c', { flags })).report.notes;
    expect(notes(['-g0'])).toEqual([expect.stringMatching(/does not cover main.*with -g/)]);
    expect(notes([])).toEqual([]);
  });

  test('has lost main, which wasm-opt inlined', () => {
    const module = cached('inlined-main.wasm', [compileWasm('trust/errno.c')], (path) =>
      output('wasm-opt', [compileWasm('trust/errno.c'), '-g', '--inlining', '-o', path]),
    );
    expect(translated(module).report.notes).toEqual([expect.stringContaining('no longer covers main')]);
  });
});
