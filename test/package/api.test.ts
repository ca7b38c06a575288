// What is pinned here is kept for good. After an addition, run `npm run golden`.
import { join } from 'node:path';
import { expect, test } from 'vitest';
import manifest from '../../package.json';
import { commandNames, flagsIn, help } from '../cli/help.js';
import { fixture, root } from '../support/index.js';
import { publicDeclarations } from './declarations.js';

test('the exports and their types, which are also the shapes of the JSON outputs', async () => {
  const entries = Object.entries(manifest.exports).filter(([, target]) => typeof target === 'object');
  const { exports, declarations } = publicDeclarations(entries.map(([, { types }]) => join(root, types)));
  const lists = entries.map(([path], i) => [join('redwarf', path), ...exports[i]].join('\n    '));
  await expect(`${[...lists, ...declarations].join('\n')}\n`).toMatchFileSnapshot(fixture('golden/api.txt'));
});

test('the commands and their flags', async () => {
  const commands = commandNames().map((name) => {
    const text = help(name);
    return [text.split('\n')[0], ...flagsIn(text).sort()].join('\n    ');
  });
  await expect(`${commands.join('\n')}\n`).toMatchFileSnapshot(fixture('golden/commands.txt'));
});
