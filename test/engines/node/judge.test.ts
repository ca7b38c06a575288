import { expect, test } from 'vitest';
import { judgeRegister } from './judge.js';
import { NODES } from './support.js';

test.each(Object.keys(NODES))('applications behave under register as without it, on %s', (name) => {
  const results = judgeRegister({ node: NODES[name], quick: true });
  expect(results.length).toBeGreaterThanOrEqual(6);
  expect(results.filter(({ equal }) => !equal)).toEqual([]);
});
