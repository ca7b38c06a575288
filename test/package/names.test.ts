import { join } from 'node:path';
import { expect, test } from 'vitest';
import { NAMES } from '../../dist/transform/pointers/protocol.js';
import { root } from '../support/index.js';

test('the scripts have the names that the core writes; "npm run golden" renews them', async () => {
  const constant = (key) => key.replace(/[A-Z]/g, '_$&').toUpperCase();
  const lines = Object.entries(NAMES).map(([key, name]) => `${constant(key)} = ${JSON.stringify(name)}\n`);
  const text = `"""Written by \`npm run golden\` from transform/pointers/protocol.ts, which explains each name."""\n\n${lines.join('')}`;
  await expect(text).toMatchFileSnapshot(join(root, 'debugger/redwarf_values/names.py'));
});
