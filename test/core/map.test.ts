import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Ajv from 'ajv/dist/2020.js';
import leb from 'leb128';
import { describe, expect, test } from 'vitest';
import { packOffsets, transform, unpackOffsets } from '../../dist/src/index.js';
import { Cursor } from '../../dist/src/read/cursor.js';
import { ByteWriter } from '../../dist/writer/bytes.js';
import schema from '../../schema/offset-map.schema.json';
import { compileWasm, redwarf, seededRandom, tempFolder } from '../support/index.js';
import { scrambledMap } from '../support/maps.js';

const path = compileWasm('core/shapes.cpp', { opt: 'O2' });
const bytes = readFileSync(path);
const matchesSchema = new Ajv({ strict: false }).compile(schema);

function mapWith(change) {
  const map = scrambledMap(bytes, 1);
  map.functions = map.functions.slice(0, 2);
  change(map, map.functions[0]);
  return map;
}

describe('a mistake is named by its JSON path', () => {
  const shapes = [
    [(map) => delete map.arch, 'arch: missing'],
    [(map) => (map.version = 2), 'version: expected 1'],
    [(map) => (map.fuctions = []), 'fuctions: unknown key'],
    [(_, f) => (f.address = '1000'), 'functions[0].address: expected an integer'],
    [(_, f) => (f.address = 2 ** 60), 'functions[0].address: expected an integer up to 2^53 - 1'],
    [(_, f) => (f.offsets[1] = [1]), 'functions[0].offsets[1]: expected a pair'],
    [(_, f) => (f.offsets[1][1] = -4), 'functions[0].offsets[1][1]: expected an integer from 0'],
    [(_, f) => (f.offsets = '**'), 'functions[0].offsets: not base64'],
    [(_, f) => (f.values[0].local = 0), 'functions[0].values[0]: expected exactly one of'],
    [(_, f) => (f.values[0].at = { load: { regster: 'rax' } }), 'functions[0].values[0].at.load: expected "cfa"'],
    [(_, f) => (f.frame = [{ from: 0 }]), 'functions[0].frame[0].cfa: missing'],
  ];
  const meanings = [
    [(_, f) => (f.values[0].at = { register: 'eax' }), 'values[0].at.register: x86_64 has no register "eax"'],
    [(_, f) => (f.values[0].at = { dwarf: 'a100' }), 'DW_OP_addrx refers to something outside'],
    [(_, f) => (f.values[0].at = { load: 'context' }), 'the context cannot be defined by "context"'],
    [(_, f) => f.offsets.push([0, null]), 'is below the one before it'],
    [(_, f) => f.offsets.push([f.size, null]), 'is not below the size'],
    [(_, f) => (f.offsets = 'gA=='), 'offsets: packed pairs at 0x1: a number does not end'],
    [(_, f) => (f.partOf = 8), 'functions[0].partOf: no function is entered at 0x8'],
    [(map, f) => (map.functions[1].address = f.address + 1), 'overlaps functions[0]'],
    [(_, f) => (f.inlines = [{ function: f.index, call: 9, ranges: [], parent: 0 }]), 'the parents form a cycle'],
    [(map) => (map.module = { codeSha256: '0'.repeat(64) }), 'the map belongs to another module'],
    [(_, f) => (f.index = 0), 'function 0 has no body; the map belongs to another module'],
    [(_, f) => (f.offsets[0][1] = 2 ** 30), 'lies in no function body; the map belongs to another module'],
  ];

  test.each([...shapes, ...meanings].map(([change, message]) => ({ change, message })))(
    '$message',
    ({ change, message }) => {
      expect(() => transform(bytes, mapWith(change))).toThrow(message);
    },
  );

  test('the schema refuses the same shapes, and accepts a sound map with extensions', () => {
    expect(shapes.filter(([change]) => matchesSchema(mapWith(change))).map(([, message]) => message)).toEqual([]);
    const extended = mapWith((map, f) => {
      map.$schema = 'offset-map.schema.json';
      f['x-tier'] = 1;
    });
    expect(matchesSchema(extended)).toBe(true);
    expect(transform(bytes, extended).report.functions.kept).toBeGreaterThan(0);
  });
});

test('both forms of offsets, and any order of functions, give the same bytes', () => {
  const map = scrambledMap(bytes, 2);
  const packed = { ...map, functions: map.functions.map((f) => ({ ...f, offsets: packOffsets(f.offsets) })).reverse() };
  expect(Buffer.compare(transform(bytes, packed).elf, transform(bytes, map).elf)).toBe(0);
  expect(unpackOffsets(packed.functions[0].offsets)).toEqual(map.functions.at(-1).offsets);
});

test('the packed form is the documented one', () => {
  const pairs = JSON.parse('[[0, 18], [11, 23], [19, null], [24, 31], [40, 23]]');
  expect(packOffsets(pairs)).toBe('ABIWBREKCCB4');
});

test('values that name nothing are ignored and counted', () => {
  const at = { register: 'rbx' };
  const map = mapWith((_, f) => f.values.push({ local: 9999, at }, { local: 0, from: 5, to: 2, at }));
  expect(transform(bytes, map).report.losses.find(({ reason }) => reason === 'invalid-map-value').count).toBe(2);
});

test('our LEB128 agrees with the leb128 package', () => {
  const random = seededRandom(7);
  for (let round = 0; round < 3000; round++) {
    const unsigned = random.u64() >> BigInt(random.below(64));
    const signed = BigInt.asIntN(64, random.u64()) >> BigInt(random.below(64));
    const read = (encoded) => new Cursor(encoded, 'test');
    expect(read(leb.unsigned.encode(`${unsigned}`)).bigUleb()).toBe(unsigned);
    expect(read(leb.signed.encode(`${signed}`)).bigSleb()).toBe(signed);
    const [small, smallSigned] = [Number(unsigned >> 11n), Number(signed >> 11n)];
    expect(read(leb.unsigned.encode(`${small}`)).uleb()).toBe(small);
    expect(read(leb.signed.encode(`${smallSigned}`)).sleb()).toBe(smallSigned);
    expect(leb.unsigned.decode(Buffer.from(new ByteWriter().uleb(small).view()))).toBe(`${small}`);
    expect(leb.signed.decode(Buffer.from(new ByteWriter().sleb(smallSigned).view()))).toBe(`${smallSigned}`);
  }
});

describe('the command', () => {
  function attempt(module, mapText) {
    const folder = tempFolder();
    const [map, out, report] = ['map.json', 'out.elf', 'report.json'].map((name) => join(folder, name));
    writeFileSync(map, mapText);
    const result = redwarf(['transform', module ?? map, '--map', map, '-o', out, '--report', report]);
    return { ...result, map, out, report };
  }

  test('writes what the library gives, a report and one line', () => {
    const map = scrambledMap(bytes, 3);
    const { status, stderr, out, report } = attempt(path, JSON.stringify(map));
    const expected = transform(bytes, map);
    expect([status, stderr]).toEqual([0, expect.stringMatching(/^redwarf: kept \d+ of \d+ functions.*\n$/)]);
    expect(Buffer.compare(readFileSync(out), expected.elf)).toBe(0);
    expect(JSON.parse(readFileSync(report, 'utf8'))).toEqual(expected.report);
    expect(expected.report.losses.find(({ reason }) => reason === 'dead-code').names).toContain('never_called');
  });

  test.each([
    ['not Wasm', undefined, JSON.stringify(mapWith(() => {})), 'not a WebAssembly file'],
    ['not JSON', path, '{"version": 1,,}', 'line 1'],
    ['for another module', path, JSON.stringify(mapWith((_, f) => (f.index = 99999))), 'another module'],
  ])('refuses input that is %s', (_, module, mapText, cause) => {
    const { status, stderr, map, out, report } = attempt(module, mapText);
    expect(status).toBe(1);
    expect(stderr.trim().split('\n')).toEqual([expect.stringMatching(`^redwarf: ${map}: .*${cause}`)]);
    expect([existsSync(out), existsSync(report)]).toEqual([false, false]);
  });
});
