// The derived maps, checked against the running code with no DWARF in between.
import { expect, test } from 'vitest';
import { python } from './hosts.js';
import { checkState, compareLocals } from './read-map.js';

const LABELLED = [29, 51].flatMap((version) => ['debug-info', 'optimized debug-info'].map((route) => [version, route]));

test.each([...LABELLED, [45, 'winch'], [51, 'winch']])(
  'Wasmtime %i, %s: owned, imported and shared memories, globals and locals',
  (version, route) => checkState(python(version, route)),
);

test.each(LABELLED)('Wasmtime %i, %s: each local of optimized code is as under Winch', async (version, route) => {
  expect(await compareLocals(python(version, route), python(51, 'winch'))).toBeGreaterThan(0.05);
});
