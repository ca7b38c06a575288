import { readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { GeneratedC } from '../../dist/src/engines/wasm2c/generated-c.js';
import { matchModule } from '../../dist/src/engines/wasm2c/match.js';
import { pin } from '../../dist/src/engines/wasm2c/pin.js';
import { Mismatch } from '../../dist/src/engines/wasm2c/statements.js';
import { WasmModule } from '../../dist/src/read/wasm/module.js';
import { compileWasm, corpusFiles, fixture, output, run, tempFolder, tool } from '../support/index.js';
import { WABT } from './build.js';

const FEATURES = { '1.0.32': ['--enable-exceptions'], '1.0.40': ['--enable-exceptions', '--enable-tail-call'] };
const control = readFileSync(fixture('wasm2c/control.wat'), 'utf8');
const textFor = (version) => (version === '1.0.32' ? `${control.split('  ;; later\n')[0]})` : control);

function assemble(text) {
  const path = join(tempFolder(), 'module.wat');
  writeFileSync(path, text);
  output('wabt/wat2wasm', [path, ...FEATURES['1.0.40'], '--debug-names', '-o', `${path}.wasm`]);
  return `${path}.wasm`;
}

/** Undefined for a module that this wasm2c cannot translate. */
function translate(version, wasm) {
  const path = join(tempFolder(), 'out.c');
  if (run(WABT[version], [wasm, ...FEATURES[version], '-n', 'm', '-o', path]).status !== 0) return undefined;
  return new GeneratedC(readFileSync(path), path);
}

const match = (wasm, source) => matchModule(new WasmModule(readFileSync(wasm)), [source]);

/** Each line of the guest functions, with the instruction that wasm-objdump shows at the line's offset. */
function annotated(wasm, source) {
  const { codeStart } = new WasmModule(readFileSync(wasm));
  const listing = output('wabt/wasm-objdump', ['-d', wasm]).matchAll(/^ ([0-9a-f]+):.*\| +(\S+)/gm);
  const mnemonics = new Map(Array.from(listing, ([, offset, name]) => [Number.parseInt(offset, 16) - codeStart, name]));
  return [...match(wasm, source).translations.values()].flatMap(({ definition, offsets }) =>
    Array.from(offsets, (offset, i) => [source.text(definition.firstLine + i), mnemonics.get(offset)]),
  );
}

const EXPECTED = [
  [/^if \(\w+\) \{goto/, /^br_if$/],
  [/^(switch|case|default)/, /^br_table$/],
  [/^UNREACHABLE/, /^unreachable$/],
  [/ = i32_load8_u/, /^i32\.load8_u$/],
  [/^i64_store[(_]/, /^i64\.store$/],
  [/ = \d+u;$/, /^i32\.const$/],
  [/_i\d+ -= /, /^i32\.sub$/],
  [/ = CALL_INDIRECT/, /call_indirect$/],
  [/^FUNC_EPILOGUE/, /^end$/],
  [/^if \(wasm_rt_exception_tag/, /^(catch|end)$/],
] as const;

describe.each(Object.keys(WABT))('wabt %s', (version) => {
  const wasm = assemble(textFor(version));
  const source = translate(version, wasm);

  test('lines get the offsets at which wasm-objdump shows their instructions', () => {
    const program = compileWasm('wasm2c/system.c', { opt: 'O2' });
    const lines = [...annotated(wasm, source), ...annotated(program, translate(version, program))];
    for (const [statement, mnemonic] of EXPECTED) {
      const found = lines.filter(([text]) => statement.test(text));
      expect(found.length, `${statement}`).toBeGreaterThan(0);
      expect(found.filter(([, name]) => !mnemonic.test(name))).toEqual([]);
    }
  });

  test('a local that has the name of a slot is told apart from it', () => {
    const { variables } = [...match(wasm, source).translations.values()][1];
    const prefix = version === '1.0.32' ? 'w2c' : 'var';
    expect(variables.get(`${prefix}_i0`)).toEqual({ local: 0 });
    expect(variables.get(`${prefix}_i0_0`)).toEqual({ stack: 0, type: 'i32' });
  });

  test.each(['locals', 'operands'] as const)('pinning %s moves no line, and the C still compiles', (pinning) => {
    const pinned = new GeneratedC(Buffer.from(pin(source.bytes, pinning)), join(dirname(source.path), 'pinned.c'));
    const summary = (from) =>
      [...match(wasm, from).translations.values()].map(({ offsets, variables }) => [offsets, variables]);
    expect(summary(pinned)).toEqual(summary(source));
    expect(pin(pinned.bytes, pinning)).toBe(pinned.bytes);
    writeFileSync(pinned.path, pinned.bytes);
    const include = join(tool(WABT[version]), '../../include');
    output('gcc', ['-fsyntax-only', `-I${include}`, pinned.path]);
  });

  test.each([
    ['(i32.const 5)', '(i32.const 50)'],
    ['(i32.add ', '(i32.xor '],
    ['i32.lt_s', 'i32.lt_u'],
    ['1e100', '1e101'],
    ['offset=16', 'offset=17'],
    ['i32.load8_u', 'i32.load8_s'],
    ['(local.get 0) (local.get 1)))', '(local.get 1) (local.get 0)))'],
    ['$a $b $again', '$again $b $a'],
    ['(call $pair (i32.const 5))', '(call $pair (i32.eqz (i32.const 5)))'],
    ['(func $pair', '(func) (func $pair'],
  ])('a module with %s changed to %s is another module', (from, to) => {
    expect(() => match(assemble(textFor(version).replace(from, to)), source)).toThrow(Mismatch);
  });

  test('every small module that wasm2c takes is matched, and it takes most', () => {
    const own = ['O0', 'O2'].map((opt) => compileWasm('wasm2c/system.c', { opt }));
    const paths = [...own, ...corpusFiles().filter((name) => readFileSync(name).length < 500_000)];
    const taken = paths.map((path) => [path, translate(version, path)]).filter(([, translated]) => translated);
    expect(taken.length).toBeGreaterThan(paths.length / 2);
    for (const [path, translated] of taken) {
      const { bodies } = new WasmModule(readFileSync(path));
      expect(match(path, translated).translations.size, path).toBeGreaterThanOrEqual(bodies.length);
    }
  });
});
