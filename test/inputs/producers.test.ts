// What particular compilers and rewriters make.
import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { dump, formatDump } from '../../dist/src/index.js';
import { assemble } from '../../dist/src/wasm/wabt.js';
import { ByteWriter } from '../../dist/writer/bytes.js';
import { buildShapes } from './build.js';
import { entry, littleEndian, unitOf } from './hand-built.js';
import { translated } from './translated.js';
import { sectionsOf, sized, wasmFile, withSections } from './wasm-file.js';

const CODE_SECTION = 10;

describe("wasm-bindgen's walrus", () => {
  const producers = Buffer.concat(
    [[1], sized('processed-by'), [1], sized('walrus'), sized('0.27.3')].map((part) => Buffer.from(part)),
  );
  const marked = (module) => withSections(module, { producers });

  /** Shortens the first body's first padded number, so that the DWARF of the others is one byte ahead. */
  function oneByteAhead(module) {
    const sections = sectionsOf(module);
    const code = sections.find(({ id }) => id === CODE_SECTION);
    const size = (code.data[1] & 0x7f) + (code.data[2] << 7);
    const padding = code.data.indexOf(Buffer.of(0x80, 0x80, 0));
    const out = new ByteWriter().u8(code.data[0]).uleb(size - 1);
    code.data = out
      .copy(code.data, 3, padding)
      .copy(code.data, padding + 1, code.data.length)
      .view();
    return wasmFile(sections);
  }

  test('is one byte off in a small module, and that is mended', () => {
    const module = readFileSync(buildShapes());
    const area = (bytes) => formatDump(dump(bytes, { stable: true, name: 'area' }));
    expect(area(oneByteAhead(module))).not.toBe(area(module));
    expect(area(marked(oneByteAhead(module)))).toBe(area(module));
    expect(area(marked(module))).toBe(area(module));
  });

  test('leaves the variables of a debug build, and none that has a location list', () => {
    expect(translated(marked(readFileSync(buildShapes()))).report.variables).toEqual({ kept: 8, partial: 0, lost: 0 });
    const optimized = translated(marked(readFileSync(buildShapes([], { opt: 'O2' }))));
    expect(optimized.lost['stale-locals']).toEqual(expect.arrayContaining(['total in _start', 'result in area']));
    expect(optimized.gdb(['info scope area'])).toMatch(/Symbol r is a.*Symbol result is optimized out/s);
  });
});

test("Swift's main has its native name", async () => {
  const names = { name: '__main_argc_argv', linkage_name: '__main_argc_argv' };
  const main = entry('subprogram', { ...names, low_pc: ['addr', littleEndian(2, 4)], high_pc: 3 });
  const module = withSections(await assemble('(module (func nop))'), unitOf([main]));
  expect(translated(module).gdb(['break main'])).toMatch(/^Breakpoint 1 at/);
});
