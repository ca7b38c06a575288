// What `attach` and `map` say and write: notes, refusals, and the input's path as the output.
import { copyFileSync, existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { describe, expect, test } from 'vitest';
import { attach as attachBytes } from '../../dist/src/attach.js';
import { ElfFile } from '../../dist/src/native/elf.js';
import { compileWasm, corpusFiles, output, redwarf } from '../support/index.js';
import { compileFor, python } from './hosts.js';
import { attach, inTemp, ORDERS_OUTPUT, orders, pipeline } from './support.js';

const winch = python(51, 'winch');
const components = python(51, 'winch', ['--component']);

function edited(path, edit) {
  const copy = inTemp('edited.cwasm');
  const bytes = readFileSync(path);
  writeFileSync(copy, edit(bytes, new ElfFile(bytes)) ?? bytes);
  return copy;
}

const withVersion = (path, text) =>
  edited(path, (_, elf) => void elf.section('.wasmtime.engine').data.set(Buffer.from(text), 2));

function objcopied(path, flag) {
  const copy = inTemp('copied.cwasm');
  output('llvm-objcopy', [flag, path, copy]);
  return copy;
}

describe('notes', () => {
  test.each([
    [29, 'compile with -C compiler=winch'],
    [51, 'compile with -D guest-debug or -C compiler=winch'],
  ])('with no source of locals, Wasmtime %i gives lines, and the flag for variables is named', (version, advice) => {
    const { report, stderr } = attach(python(version, 'plain'), orders());
    expect(report.lines.kept).toBeGreaterThan(500);
    expect(report.notes).toEqual([expect.stringContaining(advice)]);
    expect(stderr).toContain(`note: ${report.notes[0]}`);
  });

  test('-D debug-info on the module itself leaves no locals, and the note says to compile a stripped copy', () => {
    const compiled = python(51, 'debug-info').compile(orders());
    const { status, stderr } = redwarf(['attach', orders(), compiled, '-o', inTemp('out')]);
    expect(status).toBe(0);
    expect(stderr).toMatch(/note: \d+ functions have no local variables.*a stripped copy/);
  });
});

describe('refusals', () => {
  const compiled = () => winch.compile(orders());
  const otherFunctions = () => compileWasm('wasmtime/churn.c', { opt: 'O2' });
  const otherCode = () => orders({ flags: ['-fsanitize=float-cast-overflow', '-fsanitize-trap=all'] });
  const otherData = () => orders({ flags: ['-DVERB="sent out in all"'] });

  test.each([
    ['other functions', /another module \(it has \d+ functions.*compile this module again/, otherFunctions, compiled],
    ['the same functions with other code', /another module \(its address map does not point/, otherCode, compiled],
    ['the same instructions with other data', /another module \(its data/, otherData, compiled],
    ["a module's artifact for a component", /another module \(it holds a core module/, pipeline, compiled],
    [
      "a component's for a module",
      /another module \(it holds a component/,
      orders,
      () => components.compile(pipeline()),
    ],
    ['a later version', /version "52" .* from 29 to 51/, orders, () => withVersion(compiled(), '52')],
    ['an earlier version', /version "28.0.1"/, orders, () => withVersion(python(29, 'plain').compile(orders()), '28')],
    [
      "an embedder's own version text",
      /version "my".*its own version text/,
      orders,
      () => withVersion(compiled(), 'my'),
    ],
    [
      'no address map',
      /no address map: compile it again without -D address-map=n/,
      orders,
      () => objcopied(compiled(), '--remove-section=.wasmtime.addrmap'),
    ],
    ['no symbols', /no symbols: compile it again/, orders, () => objcopied(compiled(), '--strip-all')],
    [
      'Pulley bytecode',
      /Pulley.*native target/,
      orders,
      () => python(51, 'plain', ['--target=pulley64']).compile(orders()),
    ],
    ['a file that is cut short', /ELF/, orders, () => edited(compiled(), (bytes) => bytes.subarray(0, 5000))],
    [
      "its own output, where that replaced Wasmtime's DWARF",
      /already replaced.*compile it again/,
      orders,
      () => attach(python(51, 'debug-info'), orders()).artifact,
    ],
  ])('%s', (_, message, module, artifact) => {
    const [path, out] = [artifact(), inTemp('out')];
    const { status, stderr } = redwarf(['attach', module(), path, '-o', out]);
    expect(stderr).toMatch(message);
    expect(stderr.trim().split('\n')).toEqual([expect.stringContaining(path)]);
    expect([status, existsSync(out)]).toEqual([1, false]);
  });

  test('a failure leaves the input whole when it is also the output, and success replaces it', () => {
    const path = inTemp('orders.cwasm');
    copyFileSync(compiled(), path);
    const attachInPlace = (...args) => redwarf(['attach', ...args, path, '-o', path]).status;
    expect([attachInPlace(otherCode()), attachInPlace('--strict', orders())]).toEqual([1, 1]);
    expect(readFileSync(path).equals(readFileSync(compiled()))).toBe(true);
    expect([attachInPlace(orders()), attachInPlace(orders())]).toEqual([0, 0]);
    expect(readdirSync(dirname(path))).toEqual(['orders.cwasm']);
    expect(output('llvm-dwarfdump', ['--name=ship', path]).match(/DW_TAG_subprogram/g)).toHaveLength(1);
    const [program, ...args] = winch.commandLine(path);
    expect(output(program, args)).toContain(ORDERS_OUTPUT);
  });
});

test.each([python(29, 'debug-info'), winch])('$name: check and transform accept what map writes', (host) => {
  const [map, report] = [inTemp('map.json'), inTemp('report.json')];
  expect(redwarf(['map', orders(), compileFor(host, orders()), '-o', map]).status).toBe(0);
  const checked = redwarf(['check', orders(), '--map', map]);
  expect(checked.status, checked.stdout).toBe(0);
  expect(redwarf(['transform', orders(), '--map', map, '-o', inTemp('out'), '--report', report]).status).toBe(0);
  const { lines, variables } = attach(host, orders()).report;
  expect(JSON.parse(readFileSync(report, 'utf8'))).toMatchObject({ lines, variables });
});

test('the library, a file and standard output get the same artifact, and the inputs stay as they were', async () => {
  const { compiled, artifact } = attach(python(51, 'debug-info'), orders());
  const inputs = [orders(), compiled].map((path) => readFileSync(path));
  const written = readFileSync(artifact);
  expect(written.equals((await attachBytes(...inputs)).artifact)).toBe(true);
  expect(written.equals(redwarf(['attach', orders(), compiled, '-o', '-'], { encoding: 'buffer' }).stdout)).toBe(true);
  expect([inputs[0].equals(readFileSync(orders())), inputs[1].equals(readFileSync(compiled))]).toEqual([true, true]);
});

describe('a component', () => {
  test('--module keeps one of its modules', () => {
    expect(attach(components, pipeline(), ['--module', '1']).report.functions).toEqual({ kept: 2, lost: 0 });
  });

  test.each(corpusFiles('.composed.wasm'))('%s has a name for each routine, and valid DWARF', (path) => {
    const { artifact, report } = attach(components, path);
    expect(report.functions).toMatchObject({ lost: 0 });
    expect(output('llvm-dwarfdump', ['--verify', artifact])).toContain('No errors.');
    const routines = output('llvm-nm', ['--defined-only', artifact]).match(/ t /g);
    const described = output('llvm-dwarfdump', [artifact]).match(
      /DW_TAG_subprogram\n(?:.+\n)*?.*DW_AT_(low_pc|ranges)/g,
    );
    expect(described).toHaveLength(routines.length);
  });
});
