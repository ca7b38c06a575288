import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { check, formatCheck } from '../../dist/src/inspect/index.js';
import { packOffsets } from '../../dist/src/map/packed.js';
import { WasmModule } from '../../dist/src/read/wasm/module.js';
import { compileWasm, output, redwarf } from '../support/index.js';
import { baselineMap } from '../support/maps.js';
import { componentOf, freestanding, saved } from './modules.js';

const path = freestanding('inspect/trap.c');
const bytes = readFileSync(path);
const module = new WasmModule(bytes);
const [summarize, run] = ['summarize', 'run'].map((name) =>
  module.bodies.findIndex(({ index }) => module.functionName(index) === name),
);

function edited(edit, input = bytes) {
  const map = baselineMap(input);
  edit(map, map.functions[summarize], map.functions[run]);
  return map;
}

function shift(map, distanceOf) {
  for (const code of map.functions)
    code.offsets = code.offsets.map(([native, wasm]) => [native, wasm + distanceOf(code)]);
}

test('a sound map has no findings, and covers every statement that llvm-dwarfdump lists', () => {
  const rows = output('llvm-dwarfdump', ['--debug-line', path]).match(/^0x\w{16} +[1-9].*is_stmt(?!.*end_sequence)/gm);
  const { ok, findings, hints, coverage } = check(bytes, baselineMap(bytes));
  expect({ ok, findings, hints }).toEqual({ ok: true, findings: [], hints: [] });
  expect(coverage.statements).toEqual({ covered: rows.length, total: rows.length });
  expect(coverage.functions).toEqual({ covered: module.bodies.length, total: module.bodies.length });
});

test('coverage counts statements within the functions that the map has', () => {
  const sparse = edited((map, _, code) => {
    map.functions = [{ ...code, offsets: packOffsets(code.offsets.slice(0, 1)) }];
  });
  const { functions, statements } = check(bytes, sparse).coverage;
  expect([functions.covered, statements]).toEqual([1, { covered: 1, total: 2 }]);
});

test('coverage counts the variables that keep a location, and says why the rest do not', () => {
  const total = output('llvm-dwarfdump', [path]).match(/DW_AT_location/g).length;
  expect(check(bytes, baselineMap(bytes)).coverage.variables).toEqual({ covered: total, total });
  const lossy = check(
    bytes,
    edited((_, __, code) => Object.assign(code, { values: [] })),
  );
  expect(lossy.coverage).toMatchObject({
    variables: { covered: total - 1, total },
    losses: [{ reason: 'local-not-mapped', count: 1 }],
  });
  expect(formatCheck(lossy)).toContain(`variables  ${total - 1} of ${total} (`);
});

const at = { register: 'rax' };
const self = `functions[${summarize}]`;
const multibyte = (offsets) => offsets.findIndex(([, wasm], i) => i > 0 && offsets[i + 1][1] > wasm + 1);
const mistakes = {
  'wrong-module': ['module.codeSha256', (map) => Object.assign(map, { module: { codeSha256: '0'.repeat(64) } })],
  'no-body': [`${self}.index`, (_, code) => Object.assign(code, { index: 99 })],
  'offset-outside-code': [`${self}.offsets[1]`, (_, code) => code.offsets[1].splice(1, 1, 100_000)],
  'not-instruction-start': [`${self}.offsets[1]`, (_, { offsets }) => offsets[multibyte(offsets)][1]++],
  overlap: ['stubs[0]', (map, code) => Object.assign(map.stubs[0], { address: code.address + code.size - 1 })],
  'unknown-local': [`${self}.values[0]`, (_, { values }) => values.unshift({ local: values.length - 1, at })],
  'unknown-stack-slot': [`${self}.values[1]`, (_, { values }) => values.unshift({ stack: 1, at }, { stack: 9, at })],
  'unknown-global': ['globals', (map) => map.globals.push({ index: module.globals.length, at })],
  'unknown-memory': ['memories[2]', (map) => map.memories.push(null, { base: at })],
  'unknown-part-of': [`${self}.partOf`, (_, code) => Object.assign(code, { partOf: 1 })],
  'not-a-call': [
    `${self}.inlines[0].call`,
    (_, code, callee) =>
      Object.assign(code, { inlines: [{ function: callee.index, call: code.offsets[1][1], ranges: [] }] }),
  ],
  'undeclared-inline': [`${self}.offsets[1]`, (_, code, callee) => code.offsets[1].splice(1, 1, callee.offsets[1][1])],
  'empty-range': [`${self}.values[0]`, (_, code) => Object.assign(code.values[0], { from: 9, to: 9 })],
};

test.each(Object.keys(mistakes))('finds %s, and names its place', (kind) => {
  const [place, edit] = mistakes[kind];
  const { ok, findings, hints } = check(bytes, edited(edit));
  expect(findings).toMatchObject([{ kind, count: 1, examples: [{ path: place }] }]);
  expect([ok, hints]).toEqual([findings[0].severity === 'warning', []]);
  expect(check(bytes, edited(edit), { strict: true }).ok).toBe(false);
});

test('hints at offsets that count from the wrong place', () => {
  const hintsFor = (distanceOf, input = bytes) =>
    check(
      input,
      edited((map) => shift(map, distanceOf)),
    ).hints.join();
  expect(hintsFor(() => module.codeStart)).toContain(`look like file offsets: subtract ${module.codeStart} (`);
  expect(hintsFor(() => module.codeStart, componentOf(bytes))).toContain('look like offsets in the core module');
  expect(hintsFor(({ index }) => -module.body(index).start)).toContain("count from each function's body");
  expect(hintsFor(() => 1)).toBe('');
});

test('hints at function indices that leave out the imports', () => {
  const importing = readFileSync(compileWasm('inspect/hello.c'));
  const imports = new WasmModule(importing).importCounts.function;
  const map = baselineMap(importing);
  for (const code of map.functions) code.index -= imports;
  expect(check(importing, map).hints).toEqual([`the function indices seem to leave out the imports: add ${imports}`]);
});

test('the command prints what the library gives, and fails on errors', () => {
  const map = edited((map) => shift(map, () => module.codeStart));
  const args = ['check', path, '--map', saved('map.json', map)];
  expect(redwarf(args)).toMatchObject({ status: 1, stdout: formatCheck(check(bytes, map)) });
  expect(JSON.parse(redwarf([...args, '--json']).stdout)).toEqual(check(bytes, map));
  const sound = redwarf(['check', path, '--map', '-'], { input: JSON.stringify(baselineMap(bytes)) });
  expect(sound).toMatchObject({ status: 0, stdout: expect.stringContaining('0 errors, 0 warnings') });
});

test('a map of the wrong shape is named with its JSON path', () => {
  const { status, stderr } = redwarf([
    'check',
    path,
    '--map',
    saved('map.json', { ...baselineMap(bytes), arch: 'vax' }),
  ]);
  expect([status, stderr]).toEqual([1, expect.stringMatching(/^redwarf: .*map\.json: arch: .*\n$/)]);
});
