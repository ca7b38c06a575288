// Runs the lines of docs/golden-files.md on a JIT whose addresses differ in each run.
import { copyFileSync, existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { expect, test } from 'vitest';
import { dump, formatDump, golden, packOffsets, transform } from '../../dist/src/index.js';
import { codeBlocks } from '../support/docs.js';
import { cliPath, compileWasm, output, root, run, seededRandom, tempFolder } from '../support/index.js';
import { baselineMap, scrambledMap } from '../support/maps.js';
import { libraryModule } from '../wasm2c/build.js';
import { compileAhead } from './build.js';

const PAGE = 'docs/golden-files.md';
const example = (name) => join(root, 'examples/c-host', name);
const wasm = compileWasm(example('guest.c'), { linkFlags: ['-nostdlib', '-Wl,--no-entry,--export=factorial'] });
const jit = join(tempFolder(), 'host');
output('gcc', ['-I', join(root, 'include'), example('host.c'), example('compiler.c'), '-o', jit]);

/** A folder with `app.wasm`, a way to compile it to `map.json`, and one to run a line there. */
function project() {
  const cwd = tempFolder();
  copyFileSync(wasm, join(cwd, 'app.wasm'));
  writeFileSync(join(cwd, 'redwarf'), `#!/bin/sh\nexec "${process.execPath}" "${cliPath}" "$@"\n`, { mode: 0o755 });
  const env = { PATH: cwd + delimiter + process.env.PATH, NO_COLOR: '1', CI: '1' };
  const compile = (change = (text) => text) => {
    // The example hands its map to the server, and this one keeps a copy before it answers.
    // Without `cat`, Node would make the socket non-blocking under `tee`, as it is the server's output too.
    const REDWARF_SERVE = '{ tee /dev/fd/3 >requests; } 3>&1 | redwarf serve | cat';
    run(jit, ['app.wasm', '3'], { cwd, env: { ...env, REDWARF_SERVE } });
    const text = change(/\{"version": 1, "arch".*\]\}\]\}\n/s.exec(readFileSync(join(cwd, 'requests'), 'latin1'))[0]);
    writeFileSync(join(cwd, 'map.json'), text);
    return text;
  };
  return { cwd, compile, shell: (line) => run('sh', ['-c', line], { cwd, env }) };
}
const moveLocal = (text) => text.replace('"offset": -8}', '"offset": -16}');

test('from a shell: other addresses pass, a change is shown, and the file is renewed', () => {
  const [compare, renew] = codeBlocks(PAGE, 'sh');
  const { cwd, compile, shell } = project();
  const first = compile();
  expect(shell(renew).status).toBe(0);
  expect(compile()).not.toBe(first);
  expect(shell(compare)).toMatchObject({ status: 0, stdout: '' });

  compile(moveLocal);
  const { status, stdout } = shell(compare);
  expect([status, stdout]).toEqual([1, expect.stringContaining(codeBlocks(PAGE, 'diff')[0])]);
  expect([shell(renew).status, shell(compare).status]).toEqual([0, 0]);

  const pinned = readFileSync(join(cwd, 'app.golden'), 'utf8');
  compile((text) => text.replace('"index": 0, "address"', '"index": 9, "address"'));
  expect([shell(compare).status, shell(renew).status]).toEqual([1, 1]);
  expect(readFileSync(join(cwd, 'app.golden'), 'utf8')).toBe(pinned);
});

test('with vitest: the same', () => {
  const { cwd, compile, shell } = project();
  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync(root, join(cwd, 'node_modules/redwarf'));
  symlinkSync(join(root, 'node_modules/vitest'), join(cwd, 'node_modules/vitest'));
  writeFileSync(join(cwd, 'app.test.mjs'), codeBlocks(PAGE, 'js')[0]);
  // An installed package is left to Node, and a linked one would not be.
  writeFileSync(
    join(cwd, 'vitest.config.mjs'),
    'export default { test: { server: { deps: { external: [/dist/] } } } };',
  );
  const vitest = (flags = '') => shell(`"${process.execPath}" node_modules/vitest/vitest.mjs run ${flags} 2>&1`);
  compile();
  expect([vitest('--update').status, existsSync(join(cwd, 'app.golden'))]).toEqual([0, true]);
  compile();
  expect(vitest().status).toBe(0);
  compile(moveLocal);
  const { status, stdout } = vitest();
  expect([status, stdout]).toEqual([1, expect.stringMatching(/- .* local 0 \[rbp-8\]\n\+ .* local 0 \[rbp-16\]/)]);
});

const library = readFileSync(libraryModule('O2'));

test('the DWARF in it is what transform writes', () => {
  const map = scrambledMap(library, 3);
  map.functions = map.functions.filter((code, i, all) => all.findIndex(({ index }) => index === code.index) === i);
  const lines = (text) => text.split('\n').sort();
  const text = golden(library, map);
  expect(lines(text.slice(text.indexOf('elf x86_64')))).toEqual(
    lines(formatDump(dump(transform(library, map).elf, { stable: true }))),
  );
});

test('every kind of address, the order of the code and the spelling of the map leave it alone', () => {
  const textFor = (seed) => {
    const random = seededRandom(seed);
    const somewhere = () => `0x7f${random.between(0x10000000, 0x7fffffff).toString(16)}00`;
    const map = baselineMap(library);
    const [hot, cold] = map.functions;
    map.functions.push({ ...hot, size: hot.size + 4 }, { ...cold, index: hot.index, offsets: hot.offsets.slice(0, 1) });
    const base = Number(somewhere());
    for (const [i, code] of random.shuffled([...map.functions, ...map.stubs]).entries())
      code.address = base + 0x8000 * i;
    map.functions.at(-1).partOf = hot.address;
    const raw = Buffer.alloc(9, 3);
    raw.writeBigUInt64LE(BigInt(somewhere()), 1);
    hot.values = [
      { context: true, at: { constant: somewhere() } },
      { local: 0, at: { dwarf: raw.toString('hex') } },
      { local: 1, at: { constant: 0x12345 } },
    ];
    if (seed % 2) for (const code of map.functions) code.offsets = packOffsets(code.offsets);
    const globals = [{ index: 0, at: { load: { add: { constant: somewhere() }, offset: 8 } } }];
    const instance = { context: { address: somewhere() }, memories: [{ base: { constant: somewhere() } }], globals };
    return golden(library, { ...map, ...instance, functions: random.shuffled(map.functions), 'x-seed': seed });
  };
  const text = textFor(1);
  for (const seed of [2, 3, 4]) expect(textFor(seed)).toBe(text);
  expect(text).toContain('context @context\n  memory 0 at @memory0\n  global 0 [@global0+8]\n');
  expect(text).toMatch(/ local 0 \(DW_OP_addr @\S+#2\)\n.* local 1 constant 0x12345\n/);
  expect(text).toMatch(/\.cold size \w+\n {2}part of /);
});

test('symbols keep their names, and one function can be pinned alone', async () => {
  const { wasm, map } = await compileAhead();
  const text = golden(readFileSync(wasm), map, { name: 'deposit', prefixMap: [[root, '/src']] });
  expect(text.match(/^function .*/gm)).toEqual([
    expect.stringMatching(/^function deposit size \w+ symbol w2c_bank_deposit$/),
  ]);
  expect(text).toContain('DW_OP_addr &bank_instance+16');
  expect(text).not.toContain(root);
  expect(() => golden(readFileSync(wasm), map, { name: 'absent' })).toThrow('no function named absent');
});
