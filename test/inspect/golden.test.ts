import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { dump, formatDump, transform } from '../../dist/src/index.js';
import { WasmModule } from '../../dist/src/read/wasm/module.js';
import { isStructure } from '../core/symbolizer.js';
import { fixture, output, redwarf } from '../support/index.js';
import { baselineMap } from '../support/maps.js';
import { differences, entriesByLlvm, ourEntries, ourRows, rowsByLlvm } from './llvm-dump.js';
import { freestanding, saved } from './modules.js';

const CASES = [
  { source: 'list.c', opt: 'O0', arch: 'x86_64' },
  { source: 'inlined.c', opt: 'O1', arch: 'aarch64' },
  { source: 'method.cpp', opt: 'O0', arch: 'riscv64' },
];

/** The compiler's own version would otherwise be in the text. */
const withoutClangVersion = (text) => text.replace(/(?<=DW_AT_producer ").*clang version [^";]*/g, 'clang');

function symbolized(path, addresses) {
  const found = JSON.parse(
    output('llvm-symbolizer', ['--output-style=JSON', '--functions=short', `--obj=${path}`, ...addresses.map(String)]),
  );
  return found.map(({ Symbol: frames }) => frames.map((f) => `${f.FunctionName} ${f.FileName}:${f.Line}:${f.Column}`));
}

describe.each(CASES)('$source at $opt for $arch', ({ source, opt, arch }) => {
  const wasm = freestanding(`golden/${source}`, { opt });
  const bytes = readFileSync(wasm);
  const map = baselineMap(bytes, { arch });
  const { elf } = transform(bytes, map);
  const path = saved('out.elf', elf);

  test('matches its golden file; "npm run golden" renews it', async () => {
    const text = withoutClangVersion(redwarf(['dump', '--stable', path]).stdout);
    await expect(text).toMatchFileSnapshot(fixture(`golden/${source}.txt`));
  });

  test('gives the same text wherever the functions are, and in whichever order', () => {
    const moved = { ...baselineMap(bytes, { arch, address: 0x7f3a00001000, reversed: true }), context: map.context };
    const text = (image) => formatDump(dump(image, { stable: true }));
    expect(text(transform(bytes, moved).elf)).toBe(text(elf));
  });

  test('passes llvm-dwarfdump --verify, which reads what our dump reads', () => {
    expect(output('llvm-dwarfdump', ['--verify', path])).toContain('No errors.');
    expect(differences(ourEntries(dump(elf)), entriesByLlvm(path))).toEqual([]);
    expect(differences(ourRows(dump(elf)), rowsByLlvm(path))).toEqual([]);
  });

  test('llvm-symbolizer finds the same source for each native address as for its instruction', () => {
    const { code } = new WasmModule(bytes);
    const pairs = map.functions.flatMap(({ address, offsets }) =>
      offsets.filter(([, at], i) => i === 0 || !isStructure(code, at)).map(([native, at]) => [address + native, at]),
    );
    const [native, original] = [path, wasm].map((file, column) =>
      symbolized(
        file,
        pairs.map((pair) => pair[column]),
      ),
    );
    expect(original.flat().join()).toContain(source);
    expect(native).toEqual(original);
  });
});
