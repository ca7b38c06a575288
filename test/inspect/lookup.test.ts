import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { dump, formatLookup, lookup, lookupTrace, transform } from '../../dist/src/index.js';
import { hex } from '../../dist/src/read/errors.js';
import { InstructionReader, OP } from '../../dist/src/read/wasm/instructions.js';
import { WasmModule } from '../../dist/src/read/wasm/module.js';
import { fixture, output, redwarf, tempFolder } from '../support/index.js';
import { baselineMap } from '../support/maps.js';
import { componentOf, freestanding, saved } from './modules.js';

const I32_DIV_S = 0x6d;
const source = readFileSync(fixture('inspect/trap.c'), 'utf8').split('\n');
const lineOf = (comment) => source.findIndex((line) => line.endsWith(`// ${comment}`)) + 1;
const CHAIN = [
  `divide:${lineOf('traps')}`,
  `average:${lineOf('calls divide')}`,
  `summarize:${lineOf('calls average')}`,
  `run:${lineOf('calls summarize')}`,
];
const chainOf = ({ frames }) => frames.map((frame) => `${frame.function}:${frame.line}`);
const chainOfTrace = ({ lines }) => lines.flatMap(({ result }) => (result ? chainOf(result) : []));

function build(options) {
  const path = freestanding('inspect/trap.c', options);
  const bytes = readFileSync(path);
  const module = new WasmModule(bytes);
  const find = (name, opcode) => {
    const body = module.bodies.find(({ index }) => module.functionName(index) === name);
    for (const reader = new InstructionReader(module, body); reader.next(); ) {
      if (reader.opcode === opcode) return reader.offset;
    }
  };
  return { path, bytes, module, division: find('summarize', I32_DIV_S), call: find('run', OP.call) };
}

const { path, bytes, module, division, call } = build();
const other = readFileSync(freestanding('inspect/shapes.cpp'));
const nativeOf = (map, offset) =>
  map.functions.flatMap(({ address, offsets }) =>
    offsets.filter((pair) => pair[1] === offset).map(([at]) => address + at),
  )[0];

describe('addresses', () => {
  test('a file offset, a code offset and a native address lead to the same chain', () => {
    const map = baselineMap(bytes);
    const addresses = { file: module.codeStart + division, code: division, native: nativeOf(map, division) + 1 };
    for (const [kind, address] of Object.entries(addresses)) {
      const { results, assumed } = lookup(bytes, [address], { kind, map });
      expect(chainOf(results[0])).toEqual(CHAIN.slice(0, 3));
      expect(results[0]).toMatchObject({ fileOffset: addresses.file, codeOffset: division });
      expect(results[0].frames.map(({ inlined }) => inlined)).toEqual([true, true, false]);
      expect(assumed).toBe(false);
    }
    expect(lookup(bytes, [division], { kind: 'code', map }).results[0].native).toEqual([hex(addresses.native - 1)]);
  });

  test('the text says which kind was assumed, and which other would fit', () => {
    const first = (addresses, options) => formatLookup(lookup(bytes, addresses, options)).split('\n')[0];
    const starts = baselineMap(bytes).functions.flatMap(({ offsets }) => offsets.map((pair) => pair[1]));
    const ambiguous = starts.find((offset) => starts.includes(offset - module.codeStart));
    expect(first([module.codeStart + call, module.codeStart + division])).toBe('assuming file offsets');
    expect(first([starts[1], division])).toBe('assuming code offsets');
    expect(first([0x10008], { map: baselineMap(bytes) })).toBe('assuming native addresses');
    expect(first([ambiguous])).toBe('assuming file offsets; code offsets fit as well (--kind code)');
  });

  test('an address that leads nowhere says why', () => {
    const map = baselineMap(bytes);
    const { address } = map.functions[0];
    map.functions[0].offsets[0][1] = null;
    const notes = (addresses, kind) => lookup(bytes, addresses, { kind, map }).results.map(({ note }) => note);
    expect(notes([map.stubs[0].address, 2n ** 63n, address], 'native')).toEqual([
      'in the stub host-to-wasm',
      'in no function of the map',
      'belongs to no Wasm instruction',
    ]);
    expect(notes([0, call + 1], 'code')).toEqual([
      'in no function body',
      `within the instruction at code offset ${hex(call)}`,
    ]);
  });

  test('calls that the native compiler inlined continue the chain', () => {
    const inlines = [{ function: module.bodyAt(division).index, call, ranges: [[4, 8]] }];
    const offsets = [
      [0, call],
      [4, division],
    ];
    const functions = [{ index: module.bodyAt(call).index, address: '0xffff000000000000', size: 8, offsets, inlines }];
    const [result] = lookup(bytes, [0xffff000000000004n], { map: { version: 1, arch: 'x86_64', functions } }).results;
    expect(chainOf(result)).toEqual(CHAIN);
    expect(result.frames.map(({ inlined }) => inlined)).toEqual([true, true, true, false]);
  });

  test('an inlined call whose length wraps around, as after wasm-opt, claims no code', () => {
    const listing = output('llvm-dwarfdump', ['--verbose', path]);
    const [, low, length] = /inlined_subroutine.*\n.*"divide"\)\n.*\((0x\w+)\)\n.*\((0x\w+)\)/.exec(listing);
    const extent = Buffer.from(Uint32Array.of(low, length).buffer);
    const damaged = Buffer.from(bytes);
    damaged.writeInt32LE(-4, damaged.indexOf(extent) + 4);
    const after = Number(low) + Number(length);
    const chainAt = (input) => chainOf(lookup(input, [after], { kind: 'code' }).results[0]);
    expect(chainAt(damaged)).toEqual(chainAt(bytes));
  });

  test("in a component, a file offset finds its core module and a code offset needs the module's index", () => {
    const component = componentOf(other, bytes);
    const fileOffset = component.length - bytes.length + module.codeStart + division;
    const [result] = lookup(component, [fileOffset]).results;
    expect([result.module, chainOf(result)]).toEqual([1, CHAIN.slice(0, 3)]);
    expect(() => lookup(component, [division], { kind: 'code' })).toThrow('2 core modules; choose one');
    expect(lookup(component, [division], { kind: 'code', module: 1 }).results[0].fileOffset).toBe(fileOffset);
  });
});

describe('variables', () => {
  const variablesAt = (input, address, options) => {
    const { frames } = lookup(input, [address], { ...options, variables: true }).results[0];
    return Object.fromEntries(
      frames.flatMap(({ variables }) => variables.toReversed()).map((each) => [each.name, each]),
    );
  };
  const reasonOf = (map, name, address = nativeOf(map, division)) =>
    variablesAt(bytes, address, { map })[name].native.reason;

  test('are those in scope, frame by frame', () => {
    const { frames } = lookup(bytes, [division], { kind: 'code', variables: true }).results[0];
    expect(frames.map(({ variables }) => variables.map(({ kind, name }) => `${kind} ${name}`))).toEqual([
      ['parameter dividend', 'parameter divisor'],
      ['parameter sum', 'parameter count'],
      ['parameter count', 'local sum', 'global calls'],
    ]);
    expect(frames[0].frameBase).toMatch(/^DW_OP_WASM_location local \d/);
    expect(frames[0].variables[0].wasm.expression).toMatch(/^DW_OP_fbreg/);
  });

  test.each(['O0', 'O2'])("at %s, native locations are those in transform's output, at every instruction", (opt) => {
    const built = build({ opt });
    const map = baselineMap(built.bytes);
    const { elf } = transform(built.bytes, map);
    let located = 0;
    for (const { address: start, offsets } of map.functions) {
      for (const address of offsets.map(([at]) => start + at)) {
        const holds = ({ from, to }) => Number(from) <= address && address < Number(to);
        const attributes = [dump(elf, { address }), dump(elf, { name: 'calls' })].flatMap(({ units }) =>
          units.flatMap(({ entries }) => entries.flatMap((entry) => entry.attributes)),
        );
        const emitted = attributes
          .filter(({ name }) => name === 'DW_AT_location')
          .flatMap(({ value }) => (Array.isArray(value) ? (value.find(holds)?.expression ?? []) : value));
        const { frames } = lookup(built.bytes, [address], { map, variables: true }).results[0];
        const reported = frames.flatMap(({ variables }) => variables.flatMap(({ native }) => native.expression ?? []));
        expect(reported.filter((text) => !text.startsWith('constant')).sort()).toEqual(emitted.sort());
        located += emitted.length;
      }
    }
    expect(located).toBeGreaterThan(50);
  });

  test('a variable with no native location has a reason', () => {
    const map = baselineMap(bytes);
    const withoutValues = { ...map, functions: map.functions.map((code) => ({ ...code, values: [] })) };
    const entry = map.functions.find(({ index }) => index === module.bodyAt(division).index).address;
    expect(reasonOf(withoutValues, 'divisor')).toBe('local-not-mapped');
    expect(reasonOf({ ...map, memories: [] }, 'divisor')).toBe('no-memory-base');
    expect(reasonOf({ ...map, memories: [] }, 'calls')).toBe('no-memory-base');
    expect(reasonOf(map, 'sum', entry)).toBe('in-prologue');
    const uncompiled = variablesAt(bytes, division, { kind: 'code', map: { ...map, functions: [] } });
    expect(uncompiled.divisor.native).toEqual({ reason: 'no-native-code' });
  });

  test('a variable with no Wasm location has a reason', () => {
    const optimized = build({ opt: 'O2' });
    const { start } = optimized.module.bodyAt(optimized.division);
    expect(variablesAt(optimized.bytes, start, { kind: 'code' }).count.wasm).toHaveProperty('expression');
    const { frames } = lookup(optimized.bytes, [optimized.division], { kind: 'code', variables: true }).results[0];
    expect(frames.flatMap(({ variables }) => variables.flatMap(({ wasm }) => wasm.reason ?? []))).toContain('not-live');
  });
});

describe('trap traces', () => {
  const v8Trace = (file) => {
    const script = `new WebAssembly.Instance(new WebAssembly.Module(fs.readFileSync(process.argv[1]))).exports.run(0)`;
    return output(process.execPath, ['-e', `try { ${script} } catch (error) { console.log(error.stack) }`, file]);
  };
  const wasmtimeTrace = (...args) => output('wasmtime-51/python', [fixture('inspect/trap.py'), ...args]);

  test.each(['O0', 'O2'])('V8 and Wasmtime traces of an %s build get the lines of the source', (opt) => {
    const built = build({ opt });
    expect(chainOfTrace(lookupTrace(built.bytes, v8Trace(built.path)))).toEqual(CHAIN);
    expect(chainOfTrace(lookupTrace(built.bytes, wasmtimeTrace(built.path)))).toEqual(CHAIN);
  });

  test('the trace of a stripped copy gets its lines from the full module', () => {
    const stripped = saved('stripped.wasm', bytes);
    output('wasm-strip', [stripped]);
    expect(wasmtimeTrace(stripped)).toContain('<unknown>!<wasm function');
    for (const trace of [v8Trace(stripped), wasmtimeTrace(stripped)]) {
      expect(chainOfTrace(lookupTrace(bytes, trace))).toEqual(CHAIN);
    }
  });

  test("SpiderMonkey's form, with or without a name, and with CRLF", () => {
    const frame = (name, offset) =>
      `${name}@https://example.test/a.js line 3 > WebAssembly.Module:wasm-function[${module.bodyAt(offset).index}]:${hex(module.codeStart + offset)}`;
    const trace = [frame('summarize', division), frame('', call), '@https://example.test/a.js:4:1', ''].join('\r\n');
    expect(chainOfTrace(lookupTrace(bytes, trace))).toEqual(CHAIN);
  });

  test("Wasmtime's trace of a component finds the core module", () => {
    const component = join(tempFolder(), 'component.wasm');
    const trace = wasmtimeTrace(fixture('inspect/component.wat'), component);
    const results = lookupTrace(readFileSync(component), trace).lines.flatMap(({ result }) => result ?? []);
    expect(results.map((result) => `${result.module} ${result.function.name}`)).toEqual(['1 fail', '1 begin']);
  });

  test('the trace of another module gets no positions', () => {
    for (const trace of [v8Trace(path), wasmtimeTrace(path)]) {
      const results = lookupTrace(other, trace).lines.flatMap(({ result }) => result ?? []);
      expect(results.map(({ note }) => note)).toEqual(Array(2).fill('this frame is from another module'));
    }
  });

  test('the command keeps every line of the trace and adds positions below the frames', () => {
    const input = v8Trace(path);
    const { stdout, status } = redwarf(['lookup', path, '--prefix-map', '/src=/moved'], { input });
    const added = /^ {8}at (\w+) \(\/moved\/.*trap\.c:(\d+):\d+\).*\n/gm;
    expect(Array.from(stdout.matchAll(added), ([, name, line]) => `${name}:${line}`)).toEqual(CHAIN);
    expect([stdout.replace(added, ''), status]).toEqual([input, 0]);
  });
});

describe('the command', () => {
  test('prints what the library gives, as text and as JSON', () => {
    const map = baselineMap(bytes);
    const address = nativeOf(map, division);
    const args = ['lookup', path, '--map', saved('map.json', map), '--variables', hex(address), `${address + 4}`];
    const expected = lookup(bytes, [address, address + 4], { map, variables: true });
    expect(JSON.parse(redwarf([...args, '--json']).stdout)).toEqual(expected);
    expect(redwarf(args).stdout).toBe(formatLookup(expected));
  });

  test.each([
    [['1f4'], 2, '"1f4" is not an address'],
    [['--kind', 'native', '0x10'], 2, '--kind native needs --map'],
    [['--map', saved('other.json', baselineMap(other)), '0x10'], 1, 'other.json: functions['],
  ])('refuses %j', (args, status, message) => {
    expect(redwarf(['lookup', path, ...args])).toMatchObject({
      status,
      stdout: '',
      stderr: expect.stringContaining(message),
    });
  });
});
