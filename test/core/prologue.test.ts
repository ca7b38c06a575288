import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { transform } from '../../dist/src/index.js';
import { freestanding } from '../inspect/modules.js';
import { output, tempFolder } from '../support/index.js';
import { baselineMap, INSTRUCTION } from '../support/maps.js';

test('no line starts inside an instruction, wherever the values of a map start', () => {
  const module = readFileSync(freestanding('inspect/trap.c'));
  const path = join(tempFolder(), 'elf');
  const prologueEnds = new Set();
  for (let from = 8; from < 200; from += 3) {
    const map = baselineMap(module);
    for (const code of map.functions)
      code.values = code.values.map((value) => ({ ...value, from: Math.min(from, code.size) }));
    writeFileSync(path, transform(module, map).elf);
    const rows = [...output('llvm-dwarfdump', ['--debug-line', path]).matchAll(/^(0x\w{16}) .*/gm)];
    expect(rows.filter(([, address]) => Number(address) % INSTRUCTION !== 0)).toEqual([]);
    prologueEnds.add(rows.filter(([row]) => row.includes('prologue_end')).join());
  }
  // The breakpoint did move to wait for the arguments.
  expect(prologueEnds.size).toBeGreaterThan(1);
});
