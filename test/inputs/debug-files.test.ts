// DWARF that lives outside the module.
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { redwarf } from '../support/index.js';
import { identityMap } from '../support/maps.js';
import { buildShapes, buildTiny, laidOut, packageOf } from './build.js';
import { frames, printed, ROUTES, routes, script } from './routes.js';
import { translated } from './translated.js';
import { sized, withoutDwarf, withSections } from './wasm-file.js';

const split = (version, options) => buildShapes([`-gdwarf-${version}`, '-gsplit-dwarf', '-fdebug-macro'], options);
const splitWithoutMacros = () => buildShapes(['-gdwarf-4', '-gsplit-dwarf']);
const dwo = (module, name) => join(dirname(module), `${name}.dwo`);
const packaged = (module) => laidOut({ 'app.wasm': module, 'app.wasm.dwp': packageOf(module) });

const full = (id, options) =>
  withSections(readFileSync(buildShapes(['-fdebug-macro'], options)), { build_id: sized(id) });
const stripped = (url) => withSections(withoutDwarf(full('one')), { external_debug_info: url && sized(url) });

describe.each([
  ['.dwo files of version 4', () => split(4)],
  ['.dwo files of version 5', () => split(5)],
  ['a .dwp of version 4', () => packaged(splitWithoutMacros()), 'no macros'],
  ['a .dwp of version 5', () => packaged(split(5))],
  [
    'external_debug_info',
    () => laidOut({ 'app.wasm': stripped('debug/my%20app.wasm'), 'debug/my app.wasm': full('one') }),
  ],
])('%s', (_, build, noMacros) => {
  const module = build();
  const commands = script(`break area.c:7; run; backtrace 2; print *r; print result; up; print visits; print/x large
    info macro GREETING; macro expand SCALED(3)`);

  test.each(routes)('through %s', async (_, route) => {
    const text = await route(module, commands, ['--strict']);
    expect(frames(text).slice(0, 2)).toEqual(['area area.c:7', '_start shapes.c:10']);
    expect(printed(text)).toEqual(['{width = 6, height = 8, color = GREEN}', '48', '7', '0x123456789abc']);
    if (!noMacros) expect(text).toMatch(/Defined at .*shapes.c:2\n#define GREETING "hello"\n.*\(\(3\) \* 4\)/);
  });
});

test('the macros that llvm-dwp drops are reported', () => {
  expect(translated(packaged(split(4))).lost).toEqual({ damaged: [expect.stringContaining('llvm-dwp drops')] });
});

describe.each([4, 5])('split DWARF %i', (version) => {
  test('of optimized C++ with type units says what the unsplit build does', () => {
    const flags = [`-gdwarf-${version}`, '-mllvm', '-generate-type-units'];
    const module = buildTiny([...flags, '-gsplit-dwarf'], { opt: 'O2' });
    const questions = script('info scope walk; ptype/o geo::Point; info line walk; info address origin');
    const expected = translated(buildTiny(flags, { opt: 'O2' })).gdb(questions);
    expect(expected).toMatch(/Symbol total is multi-location.*unsigned int bits : 3/s);
    for (const path of [module, packaged(module)]) {
      expect(translated(path).gdb(questions)).toBe(expected);
      expect(translated(path).dwarfdump('--verify')).toContain('No errors');
    }
  });

  test("a missing or foreign .dwo costs only its unit's entries", () => {
    const module = split(version);
    const files = { 'app.wasm': module, 'shapes.dwo': dwo(module, 'shapes') };
    const missing = translated(laidOut(files));
    expect(missing.lost).toEqual({ 'missing-debug-file': ['area.dwo: not found'] });
    expect(missing.gdb(['info line area.c:7', 'info scope _start'])).toMatch(/^Line 7 .* <area\+.*Symbol box/s);
    const foreign = laidOut({ ...files, 'area.dwo': dwo(split(version, { opt: 'O1' }), 'area') });
    expect(translated(foreign).lost).toEqual({ 'missing-debug-file': ['area.dwo: it belongs to another build'] });
  });
});

describe('an external debug file', () => {
  const lostWith = (debugFile) =>
    translated(laidOut({ 'app.wasm': stripped('app.debug'), 'app.debug': debugFile })).lost['missing-debug-file'];

  test('of another build is not used', () => {
    expect(lostWith(full('two'))).toEqual(['app.debug: its build_id is that of another build']);
    expect(lostWith(full('one', { opt: 'O1' }))).toEqual(['app.debug: its code is that of another build']);
    expect(lostWith(Buffer.from('<html>404</html>'))).toEqual([expect.stringContaining('not a WebAssembly file')]);
  });

  test.each([
    ['a URL with a host, by its last part', 'https://example.invalid/v2/app.debug?key=1', 'app.debug'],
    ["a path of the builder's Windows machine", 'C:\\build\\app.debug', 'app.debug'],
    ["Emscripten's usual name, after both were renamed", 'a.out.wasm.debug.wasm', 'app.wasm.debug.wasm'],
  ])('is found beside the module: %s', (_, url, name) => {
    const { elf } = translated(laidOut({ 'app.wasm': stripped(url), [name]: full('one') }));
    expect(elf).toEqual(translated(full('one')).elf);
  });

  test('comes from the resolver alone, in the library', () => {
    const requests = [];
    const resolve = ({ kind, name }) => requests.push([kind, name]) && full('one');
    expect(translated(stripped('app.debug'), { resolve }).lost).toEqual({});
    expect(requests).toEqual([['external', 'app.debug']]);
    expect(translated(stripped('app.debug')).lost).toEqual({ 'missing-debug-file': ['app.debug: not found'] });
  });
});

test.each([
  ['--dwo-dir', () => split(5), () => dirname(split(5))],
  ['--dwp', () => split(5), () => packageOf(split(5))],
  ['--debug-file', () => stripped('gone'), () => laidOut({ elsewhere: full('one') })],
])('%s names what is not beside the module', (flag, build, place) => {
  const module = laidOut({ 'app.wasm': build() });
  const input = JSON.stringify(identityMap(readFileSync(module)));
  const command = ['transform', module, '--map', '-', '-o', '/dev/null', '--strict'];
  expect(redwarf(command, { input })).toMatchObject({ status: 1, stderr: expect.stringContaining('not found') });
  expect(redwarf([...command, flag, place()], { input }).stderr).toContain('8 of 8 variables; lost: nothing');
});

describe('thread-locals in split DWARF, whose base the compiler only guesses', () => {
  const THREADS = ['-gsplit-dwarf', '-matomics', '-mbulk-memory'];
  const shared = { linkFlags: ['-Wl,--shared-memory,--max-memory=1048576'] };

  test.each([
    ['with threads', () => buildShapes(THREADS, shared)],
    ['position-independent', () => buildShapes(['-gsplit-dwarf', '-fPIC'])],
  ])('%s', async (_, build) => {
    const text = await ROUTES.debug(build(), script('break shapes.c:13; run; print visits; print calls'));
    expect(printed(text)).toEqual(['8', '3']);
  });

  test('with both, no base is guessed', () => {
    const { lost } = translated(buildShapes([...THREADS, '-fPIC'], shared));
    expect(lost).toEqual({ 'global-not-mapped': ['visits', 'large', 'calls'] });
  });
});
