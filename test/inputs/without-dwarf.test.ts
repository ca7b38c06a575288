// Source maps, listings and hand-written text.
import { readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { describe, expect, test } from 'vitest';
import { createListing } from '../../dist/src/index.js';
import { assemble } from '../../dist/src/wasm/wabt.js';
import { fixture, redwarf } from '../support/index.js';
import { buildAssemblyScript, buildShapes, laidOut } from './build.js';
import { frames, printed, ROUTES, routes, script } from './routes.js';
import { translated } from './translated.js';
import { sectionsOf, sized, wasmFile, withoutDwarf, withSections } from './wasm-file.js';

const collatz = buildAssemblyScript();
const bare = withoutDwarf(readFileSync(buildShapes([], { opt: 'O1' })));
const shownLines = (text) => Array.from(text.matchAll(/^\d+\t *(.*)$/gm), ([, line]) => line);

describe.each(routes)('through %s', (_, route) => {
  test('AssemblyScript stops on its own lines', async () => {
    const flags = ['--prefix-map', `${dirname(collatz)}/collatz=${fixture('inputs')}`];
    const commands = script('break collatz.as.ts:8; run; backtrace 2; print start; print value; print total; next');
    const text = await route(collatz, commands, flags);
    expect(frames(text)).toEqual(['collatz collatz.as.ts:8', '_start collatz.as.ts:14']);
    expect(printed(text)).toEqual(['6', '3', '100']);
    expect(shownLines(text)).toEqual(['steps++;', 'while (value !== 1) {']);
  });

  test('a module with no debug information steps by instructions', async () => {
    const commands = script(`break area; run; backtrace 2; step; print stack0 == p0; step; print stack0; step
      print l1; print stack0; print __stack_pointer == p0`);
    const text = await route(laidOut({ 'app.wasm': bare }), commands);
    expect(frames(text).map((frame) => frame.split(' ')[0])).toEqual(['area', '_start']);
    expect(shownLines(text)).toEqual(['local.get $p0', 'i32.load', 'local.set $l1', 'i32.const 0']);
    expect(printed(text)).toEqual(['1', '6', '6', '1']);
    expect(text).toContain('No symbol "stack0"');
  });

  test('hand-written text is debugged on its own lines', async () => {
    const commands = script(`tbreak gcd.wat:11; run; backtrace 2; next; print rest; break gcd.wat:22; continue
      print step_count; print stack0; print stack1; step; print stack0`);
    const text = await route(fixture('inputs/gcd.wat'), commands);
    expect(frames(text)).toEqual(['gcd gcd.wat:11', 'start gcd.wat:27']);
    expect(printed(text)).toEqual(['12', '2', '12', '2.5', '30']);
    expect(shownLines(text).slice(-2)).toEqual(['f64.mul', 'i64.trunc_f64_s']);
  });
});

test('LLDB shows the operand stack', async () => {
  const commands = script('b gcd.wat:22; run; frame variable');
  const text = await ROUTES.debug(fixture('inputs/gcd.wat'), commands, ['--debugger', 'lldb']);
  expect(text).toMatch(/\) n = 12\n.*\) by = 2.5\n.*\) stack0 = 12\n.*\) stack1 = 2.5/);
});

describe('a listing', () => {
  test('holds only the functions that have no DWARF', async () => {
    const module = readFileSync(buildShapes([], { linkFlags: ['-Wl,--export=__wasm_call_ctors'] }));
    const listing = await createListing(module, '/listings/app.wat');
    expect(listing.text.match(/(?<=^ {2}\(func \$)\S+/gm)).toEqual(['__wasm_call_ctors']);
    const answers = translated(module, { listing }).gdb(['info line __wasm_call_ctors', 'info line area']);
    expect(answers).toMatch(/of "\/listings\/app.wat".*of ".*area.c"/s);
  });

  test('has a line for each instruction of every form, as the text itself has', async () => {
    const text = readFileSync(fixture('inputs/forms.wat'), 'utf8');
    const module = await assemble(text);
    for (const listing of [{ path: 'forms.wat', text }, await createListing(module, 'listed.wat')]) {
      const result = translated(module, { listing, strict: true });
      expect(result.report.functions).toEqual({ kept: 4, lost: 0 });
      expect(result.dwarfdump('--verify')).toContain('No errors');
    }
  });

  test('takes names that hold NUL, are empty or repeat', async () => {
    const names = ['a\0b', '', 'same', 'same'].map((name, index) => Buffer.concat([Buffer.of(index), sized(name)]));
    const name = Buffer.concat([Buffer.of(1), sized(Buffer.concat([Buffer.of(4), ...names]))]);
    const module = withSections(await assemble('(module (func nop) (func nop) (func nop) (func nop))'), { name });
    for (const listing of [undefined, await createListing(module, 'app.wat')]) {
      const result = translated(module, { listing, strict: true });
      expect(result.dwarfdump('--verify')).toContain('No errors');
      expect(result.gdb(['break same'])).toContain('2 locations');
    }
  });

  test('a mistake in hand-written text is placed', () => {
    const path = laidOut({ 'bad.wat': Buffer.from('(module\r\n  (func i32.addd))') });
    const { status, stderr } = redwarf(['debug', path]);
    expect([status, stderr]).toEqual([1, expect.stringContaining(`${path}: line 2, column 9: unexpected token`)]);
  });
});

describe('a source map', () => {
  const [module, mapText] = [readFileSync(collatz), readFileSync(`${collatz}.map`, 'utf8')];
  const withMap = (text, bytes = module) =>
    translated(bytes, { resolve: ({ kind }) => (kind === 'source-map' ? Buffer.from(text) : undefined) });
  const sectioned = (line) =>
    JSON.stringify({ version: 3, sections: [{ offset: { line, column: 0 }, map: JSON.parse(mapText) }] });

  test('reads the same with a BOM and CRLF, in sections, or inside the module', () => {
    const { elf, report } = withMap(mapText);
    expect(report.functions.kept).toBe(2);
    expect(withMap(`\ufeff${JSON.stringify(JSON.parse(mapText), null, 2).replaceAll('\n', '\r\n')}`).elf).toEqual(elf);
    expect(withMap(sectioned(0)).elf).toEqual(elf);
    const url = `data:application/json;base64,${Buffer.from(mapText).toString('base64')}`;
    expect(translated(withSections(module, { sourceMappingURL: sized(url) })).elf).toEqual(elf);
  });

  test('of another build, or of JavaScript, is not used', () => {
    const shifted = wasmFile([{ name: 'padding', data: Buffer.alloc(3) }, ...sectionsOf(module)]);
    expect(withMap(mapText, shifted).lost['missing-debug-file'].join()).toContain('it belongs to another build');
    expect(withMap(sectioned(2 ** 31)).lost['missing-debug-file'].join()).toContain('it maps several lines');
  });
});
