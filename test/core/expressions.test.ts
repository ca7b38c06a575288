import { expect, test } from 'vitest';
import { JsonNode } from '../../dist/src/map/json-node.js';
import { PlaceParser } from '../../dist/src/map/parse-place.js';
import { NO_SYMBOLS } from '../../dist/src/map/symbols.js';
import { DW_OP } from '../../dist/src/read/dwarf/constants.js';
import { writeNativeLocation } from '../../dist/transform/expression/location.js';
import { parseExpression } from '../../dist/transform/expression/parse.js';
import { hostForm } from '../../dist/transform/pointers/host.js';
import { ByteWriter } from '../../dist/writer/bytes.js';
import { SectionWriter } from '../../dist/writer/section.js';
import { seededRandom } from '../support/index.js';
import { evaluate } from './stack-machine.js';

const ROUNDS = 3000;
const CFA = 0x7ffe00001000n;
const ops = (...names) => names.map((name) => DW_OP[name]);
const leb = (value, signed) => [...(signed ? new ByteWriter().sleb(value) : new ByteWriter().uleb(value)).view()];
const little = (value, size) =>
  Array.from({ length: size }, (_, i) => Number((BigInt(value) >> BigInt(8 * i)) & 0xffn));

/** Bytes that leave one more value on the stack. */
function randomValue(random, addressSize, depth) {
  const inner = () => randomValue(random, addressSize, depth - 1);
  const leaves = [
    () => [DW_OP.WASM_location, random.below(3), random.below(3)],
    () => [DW_OP.WASM_location, 3, ...little(random.below(3), 4)],
    () => [DW_OP.fbreg, ...leb(random.between(-300, 300), true)],
    () => [DW_OP.addr, ...little(random.u32(), addressSize)],
    () => [DW_OP.lit0 + random.below(32)],
    () => [DW_OP.consts, ...leb(-random.below(2 ** 31), true)],
    () => [DW_OP.const8u, ...little(random.u64(), 8)],
    () => [DW_OP.const1s, random.below(256)],
  ];
  const branches = [
    () => [...inner(), ...inner(), random.pick(ops('plus', 'minus', 'mul', 'and', 'or', 'xor'))],
    () => [...inner(), ...inner(), random.pick(ops('eq', 'ne', 'lt', 'le', 'gt', 'ge'))],
    () => [...inner(), ...inner(), DW_OP.lit0 + 1, DW_OP.or, random.pick(ops('div', 'mod'))],
    () => [...inner(), DW_OP.lit0 + random.below(32), random.pick(ops('shl', 'shr', 'shra'))],
    () => [...inner(), random.pick(ops('neg', 'not', 'abs', 'deref'))],
    () => [...inner(), DW_OP.plus_uconst, ...leb(random.u32())],
    () => [...inner(), DW_OP.deref_size, random.pick([1, 2, 4])],
    () => [...inner(), ...inner(), ...ops('over', 'rot', 'swap', 'minus', 'dup', 'drop', 'xor')],
    () => {
      const [otherwise, then] = [inner(), inner()];
      const skip = [DW_OP.skip, ...little(then.length, 2)];
      return [
        ...inner(),
        DW_OP.lit0 + 1,
        DW_OP.and,
        DW_OP.bra,
        ...little(otherwise.length + 3, 2),
        ...otherwise,
        ...skip,
        ...then,
      ];
    },
  ];
  return random.pick(depth > 0 && random.chance(0.8) ? branches : leaves)();
}

function randomLocation(random, addressSize) {
  const simple = () =>
    random.chance(0.1)
      ? [DW_OP.implicit_value, 4, ...random.bytes(4)]
      : [...randomValue(random, addressSize, 4), ...(random.chance(0.5) ? ops('stack_value') : [])];
  if (random.chance(0.8)) return { bytes: simple(), size: 4 };
  return { bytes: [...simple(), DW_OP.piece, 4, ...simple(), DW_OP.piece, 2], size: 6 };
}

/** A native machine full of noise, and the Wasm machine that its places make of it. */
function randomMachines(random, addressSize) {
  const salt = random.u64();
  const byteAt = (address) => (((BigInt.asUintN(64, address) ^ salt) * 0x9e3779b97f4a7c15n) >> 40n) & 0xffn;
  const load = (address, size) =>
    Array.from({ length: size }, (_, i) => byteAt(address + BigInt(i)) << BigInt(8 * i)).reduce((a, b) => a | b);
  const registers = Array.from({ length: 16 }, () => (random.chance(0.3) ? -BigInt(random.below(99)) : random.u64()));
  const register = (number) => BigInt.asUintN(64, registers[number]);
  const constant = random.u64();
  const choices = [
    [{ register: 'rbx' }, register(3)],
    [{ constant: `0x${constant.toString(16)}` }, constant],
    [{ load: 'cfa', offset: -24 }, load(CFA - 24n, 8)],
    [{ load: { load: { register: 'r12' }, offset: 8 }, offset: -3 }, load(load(register(12) + 8n, 8) - 3n, 8)],
    [{ load: { address: 0x4040 }, size: 2 }, load(0x4040n, 2)],
    [{ add: { register: 'rsi' }, offset: -77 }, register(4) - 77n],
    [{ add: 'cfa', offset: 5 }, CFA + 5n],
    [{ dwarf: '9168' }, load(CFA - 24n, 8)],
    [{ dwarf: '5d' }, register(13)],
    [{ dwarf: '7e0231229f' }, register(14) + 3n],
  ];
  const parser = new PlaceParser('x86_64', NO_SYMBOLS);
  const choose = () => {
    const [json, value] = random.pick(choices);
    return { place: parser.place(new JsonNode(json)), value };
  };
  const slots = { local: [0, 1, 2].map(choose), global: [0, 1, 2].map(choose), stack: [0, 1, 2].map(choose) };
  const memory = choose();
  const narrow = (value) => BigInt.asUintN(8 * addressSize, value);
  const wasm = {
    addressSize,
    slot: (kind, index) => narrow(slots[['local', 'global', 'stack', 'global'][kind]][index].value),
    frameBase: narrow(slots.local[2].value),
    load: (address, size) => load(memory.value + address, size),
  };
  const inputs = {
    place: ({ kind, index }) => slots[kind][index].place,
    size: () => addressSize,
    memory: memory.place,
  };
  return { wasm, native: { addressSize: 8, register, cfa: CFA, load }, inputs, base: memory.value };
}

function parse(bytes, addressSize) {
  const source = { bytes: Uint8Array.from(bytes), start: 0, end: bytes.length };
  return parseExpression(source, { version: 5, addressSize, offsetSize: 4 });
}

function translate(bytes, addressSize, inputs, target) {
  const out = new SectionWriter();
  const [frameBase] = parse([DW_OP.WASM_location, 0, 2, DW_OP.stack_value], addressSize).pieces;
  const missing = writeNativeLocation(
    out,
    parse(bytes, addressSize),
    { ...inputs, frameBase, addressing: hostForm },
    target,
  );
  return { missing, bytes: out.view() };
}

test.each([4, 8])('with %i-byte addresses, a translated location gives what the original does', (addressSize) => {
  for (let seed = 0; seed < ROUNDS; seed++) {
    const random = seededRandom(seed);
    const { bytes, size } = randomLocation(random, addressSize);
    const { wasm, native, inputs } = randomMachines(random, addressSize);
    const translated = translate(bytes, addressSize, inputs, { size, isHostPointer: false });
    const expected = evaluate(Uint8Array.from(bytes), wasm, size).value;
    expect([translated.missing, evaluate(translated.bytes, native, size).value], `seed ${seed}`).toEqual([
      undefined,
      expected,
    ]);
  }
});

test('a pointer variable becomes the host address of its target, and null stays null', () => {
  for (let seed = 0; seed < ROUNDS / 3; seed++) {
    const random = seededRandom(seed);
    const bytes = [...randomValue(random, 4, 2), ...(random.chance(0.5) ? ops('stack_value') : [])];
    const { wasm, native, inputs, base } = randomMachines(random, 4);
    const guest = evaluate(Uint8Array.from(bytes), wasm, 4).value;
    const translated = translate(bytes, 4, inputs, { size: 4, isHostPointer: true });
    expect(evaluate(translated.bytes, native, 8).value, `seed ${seed}`).toBe(guest && BigInt.asUintN(64, base + guest));
  }
});

test('what cannot be translated is missing, with its reason', () => {
  const { inputs } = randomMachines(seededRandom(0), 4);
  const attempt = (bytes, change) => translate(bytes, 4, { ...inputs, ...change }, { size: 4, isHostPointer: false });
  const nothing = (missing) => ({ missing, bytes: new Uint8Array() });
  expect(attempt([DW_OP.fbreg, 4], { memory: undefined })).toEqual(nothing('no-memory-base'));
  expect(attempt([DW_OP.fbreg, 4], { place: () => undefined })).toEqual(nothing('local-not-mapped'));
  expect(attempt([DW_OP.entry_value, 1, DW_OP.reg0, DW_OP.stack_value])).toEqual(nothing('unsupported-expression'));
});

test('a bare plus_uconst counts from the frame base', () => {
  const { inputs } = randomMachines(seededRandom(1), 4);
  const [bare, meant] = [DW_OP.plus_uconst, DW_OP.fbreg].map((code) => translate([code, 12], 4, inputs, { size: 4 }));
  expect(bare).toEqual(meant);
});
