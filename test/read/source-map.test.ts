import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readSourceMap } from '../../dist/src/read/source-map.js';
import { fileResolver } from '../../dist/src/system/file-resolver.js';
import { tempFolder } from '../support/index.js';

const mapOf = (source) => JSON.stringify({ version: 3, sources: [source], names: [], mappings: 'CAAA' });
const sourcesIn = (text) => readSourceMap(Buffer.from(text), '/dist/app.wasm.map').sources;

test.each([
  ['100%ff/a%20b.c', '/dist/100%ff/a b.c'],
  ['caf%C3%A9.c', '/dist/café.c'],
  ['file:///src/a.c', '/src/a.c'],
  ['file://localhost/src/a.c', '/src/a.c'],
  ['file://LocalHost/C:/src/a.c', 'C:/src/a.c'],
  ['file:/src/a.c', '/src/a.c'],
  ['file://server/share/a.c', 'file://server/share/a.c'],
])('the source %s is %s', (source, path) => expect(sourcesIn(mapOf(source))).toEqual([path]));

test.each([")]}'\n", ")]}', more\r\n", "\ufeff)]}'\n"])('a first line of %j is passed over', (line) => {
  expect(sourcesIn(line + mapOf('a.c'))).toEqual(['/dist/a.c']);
  expect(() => sourcesIn(`${line}{,`)).toThrow('line 2');
});

test.each(['file://localhost', 'file://', 'file:'])('a map at %s/... is found', (start) => {
  const path = join(tempFolder(), '%ff.map');
  writeFileSync(path, '');
  expect(fileResolver({})({ kind: 'source-map', name: start + path }).path).toBe(path);
});
