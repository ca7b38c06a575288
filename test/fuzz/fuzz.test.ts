import { expect, test } from 'vitest';
import { fuzz } from './fuzz.js';
import { TARGETS } from './targets.js';

test.each(Object.keys(TARGETS))('mutations of the %s seeds are read or refused, within the caps', async (target) => {
  const { failures } = await fuzz({ target, seed: 1, from: 0, to: 400, deep: 0.5 });
  expect(failures).toEqual([]);
});
