import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROUTINES } from '../../../dist/src/engines/node/x64/routines.js';
import { output, root, tempFolder } from '../../support/index.js';

test('each routine is what its source assembles to', () => {
  const source = join(root, 'src/engines/node/x64/routines.s');
  const [object, bytes] = ['routines.o', 'bytes'].map((name) => join(tempFolder(), name));
  output('llvm-mc', ['-triple=x86_64-linux-gnu', '-filetype=obj', source, '-o', object]);
  expect(output('readelf', ['--relocs', object])).toContain('no relocations');
  const assembled = Array.from(readFileSync(source, 'utf8').matchAll(/\.section (\w+)/g), ([, name]) => {
    output('llvm-objcopy', [`--dump-section=${name}=${bytes}`, object]);
    return [name, readFileSync(bytes, 'hex')];
  });
  expect(ROUTINES).toEqual(Object.fromEntries(assembled));
});
