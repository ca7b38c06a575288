// Past a budget, the Node engine has Liftoff store locals in another way, which takes less memory.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { commandFile, compileWasm, redwarf, tempFolder } from '../../support/index.js';

const COUNT = 1200;

test('a function with very many locals shows the last of them', () => {
  const numbers = Array.from({ length: COUNT }, (_, i) => i);
  const source = [
    'volatile int seed = 7;',
    'int main(void) {',
    ...numbers.map((i) => `  ${i % 2 ? 'long long' : 'int'} v${i} = seed + ${i};`),
    '  int flag = 3;',
    '  if (seed == 7) {',
    '    seed = 1;',
    '    seed = 0;',
    '    flag = seed;',
    '  }',
    ...numbers.map((i) => `  seed = v${i} * flag;`),
    '}',
  ];
  const path = join(tempFolder(), 'many.c');
  writeFileSync(path, `${source.join('\n')}\n`);
  const asked = [0, COUNT - 2, COUNT - 1];
  const prints = [...asked.map((i) => `print v${i}`), 'print flag'];
  const commands = commandFile([`break many.c:${source.indexOf('    seed = 0;') + 1}`, 'run', ...prints]);
  const { stdout } = redwarf(['debug', compileWasm(path, { opt: 'O1' }), '--batch', commands]);
  expect(Array.from(stdout.matchAll(/^\$\d = (.*)/gm), ([, value]) => Number(value))).toEqual([
    ...asked.map((i) => 7 + i),
    3,
  ]);
});
