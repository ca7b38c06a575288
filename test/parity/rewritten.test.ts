// wasm-opt renumbers locals behind the DWARF's back. Both modules are run, and every located value is compared.
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { transform } from '../../dist/src/index.js';
import { fixture } from '../support/index.js';
import { denseMap } from '../support/maps.js';
import { rewrite, wasmBuild } from './programs.js';
import { judgeRewritten, valuesOf } from './rewritten/compare.js';

function staleIn(bytes) {
  const { losses } = transform(bytes, denseMap(bytes)).report;
  return losses.find(({ reason }) => reason === 'stale-locals')?.count ?? 0;
}

test.each([
  ['matrix.c', 'O2', '--asyncify -Oz'],
  ['tokenizer.c', 'O0', '-O2'],
  ['calculator.rs', 'O2', '--asyncify -Oz'],
])('%s at -%s after wasm-opt %s keeps most variables, and none is wrong', (source, opt, flags) => {
  const path = wasmBuild(fixture(`parity/${source}`), opt);
  const original = valuesOf(readFileSync(path));
  const { right, wrong } = judgeRewritten(original, readFileSync(rewrite(path, flags.split(' '))));
  expect(wrong).toEqual([]);
  expect(right).toBeGreaterThan(original.size / 2);
});

test('the report counts stale locals only where they were renumbered', () => {
  const path = wasmBuild(fixture('parity/matrix.c'), 'O2');
  expect(staleIn(readFileSync(path))).toBe(0);
  expect(staleIn(readFileSync(rewrite(path, ['--reorder-locals'])))).toBeGreaterThan(0);
  expect(staleIn(readFileSync(rewrite(path, [])))).toBe(0);
});
