import { copyFileSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Ajv from 'ajv/dist/2020.js';
import { expect, test } from 'vitest';
import { packOffsets, transform } from '../../dist/src/index.js';
import { assemble } from '../../dist/src/wasm/wabt.js';
import { LOSS_DESCRIPTIONS } from '../../dist/transform/report.js';
import schema from '../../schema/offset-map.schema.json';
import { codeBlocks, page } from '../support/docs.js';
import { cliPath, compileWasm, output, root, tempFolder } from '../support/index.js';
import { denseMap } from '../support/maps.js';

test("the offset map's example is valid, translates, and packs as the page says", async () => {
  const map = JSON.parse(codeBlocks('docs/offset-map.md', 'json')[0]);
  expect(new Ajv({ strict: false }).validate(schema, map)).toBe(true);
  const module = await assemble('(module (func (param i32) (result i32) local.get 0 i32.const 1 i32.add))');
  const path = join(tempFolder(), 'elf');
  writeFileSync(path, transform(module, map).elf);
  expect(output('readelf', ['-s', path])).toMatch(/401020 +16 FUNC .* enter/);
  expect(page('docs/offset-map.md')).toContain(`"${packOffsets(map.functions[0].offsets)}"`);
});

test('the reference names every key of the schema and every reason for a loss', () => {
  const keys = new Set();
  JSON.stringify(schema, (key, value) => {
    if (key === 'properties') for (const name of Object.keys(value)) keys.add(name);
    return value;
  });
  const missing = (names, path) =>
    names.filter((name) => !RegExp(`[\`"]${name.replace('$', '\\$')}[\`"]`).test(page(path)));
  expect(keys.size).toBeGreaterThan(30);
  expect(missing([...keys], 'docs/offset-map.md')).toEqual([]);
  expect(missing(Object.keys(LOSS_DESCRIPTIONS), 'docs/library.md')).toEqual([]);
});

test("the library's example writes what the command beside it does", () => {
  const cwd = tempFolder();
  const module = compileWasm('core/shapes.cpp', { opt: 'O2' });
  copyFileSync(module, join(cwd, 'app.wasm'));
  writeFileSync(join(cwd, 'map.json'), JSON.stringify(denseMap(readFileSync(module))));
  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync(root, join(cwd, 'node_modules/redwarf'));
  writeFileSync(join(cwd, 'example.mjs'), codeBlocks('docs/library.md', 'js')[0]);
  const printed = output(process.execPath, ['example.mjs'], { cwd });
  const fromLibrary = readFileSync(join(cwd, 'app.elf'));
  const [, ...args] = codeBlocks('docs/library.md', 'sh')[0].trim().split(' ');
  output(process.execPath, [cliPath, ...args], { cwd });
  expect(readFileSync(join(cwd, 'app.elf')).equals(fromLibrary)).toBe(true);
  const { variables } = JSON.parse(readFileSync(join(cwd, 'report.json'), 'utf8'));
  expect(printed).toBe(`${variables.kept} variables kept\n`);
});
