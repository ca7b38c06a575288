import { readFileSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { codeBlocks } from '../support/docs.js';
import { cliPath, output, root } from '../support/index.js';
import { identityMap } from '../support/maps.js';
import { buildShapes, laidOut } from './build.js';

test("the page's examples find split DWARF and move Windows paths", () => {
  const module = buildShapes(['-gsplit-dwarf'], { prefix: 'C:\\Users\\Me\\app' });
  const files = {
    'app.wasm': module,
    'objects/shapes.dwo': join(dirname(module), 'shapes.dwo'),
    'objects/area.dwo': join(dirname(module), 'area.dwo'),
    'map.json': Buffer.from(JSON.stringify(identityMap(readFileSync(module)))),
    'example.mjs': Buffer.from(codeBlocks('docs/inputs.md', 'js')[0]),
    'node_modules/.keep': Buffer.of(),
  };
  const cwd = dirname(laidOut(files));
  symlinkSync(root, join(cwd, 'node_modules/redwarf'));
  // Two skeletons and their split units.
  expect(output(process.execPath, ['example.mjs'], { cwd })).toBe('4\n');
  const script = `redwarf() { "$NODE" "$CLI" "$@" --strict; }\n${codeBlocks('docs/inputs.md', 'sh')[0]}`;
  output('sh', ['-c', script], { cwd, env: { NODE: process.execPath, CLI: cliPath } });
  expect(output('llvm-dwarfdump', ['app.elf'], { cwd })).toContain('"/home/me/app/fixtures/inputs/area.c"');
});
