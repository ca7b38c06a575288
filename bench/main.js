// npm run bench -- [PART...] [--write]
// Measures the named parts, or all, and prints a table. `--write` puts each part's latest figures in the manual.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { cacheFolder, root } from '../test/support/files.js';
import { chart } from './chart.js';
import { table } from './table.js';

const PARTS = [
  'waiting',
  'stops',
  'wasmtime',
  'transform',
  'session',
  'serve',
  'node-engine',
  'portable',
  'wasmer',
  'growth',
];
const TABLE = /(?<=<!-- results -->\n).*(?=<!-- end of results -->)/s;

const resultsFolder = join(cacheFolder, 'bench');
const resultsOf = (part) => join(resultsFolder, `${part}.json`);

function writeManual() {
  const missing = PARTS.filter((part) => !existsSync(resultsOf(part)));
  if (missing.length > 0) {
    console.error(`bench: the manual is not written until these have run too: ${missing.join(' ')}`);
    process.exit(1);
  }
  const rows = PARTS.flatMap((part) => JSON.parse(readFileSync(resultsOf(part), 'utf8')));
  const page = join(root, 'docs/performance.md');
  writeFileSync(
    page,
    readFileSync(page, 'utf8').replace(TABLE, () => table(rows)),
  );
  writeFileSync(join(root, 'docs/performance.svg'), chart(rows));
}

const { values, positionals } = parseArgs({ options: { write: { type: 'boolean' } }, allowPositionals: true });
const unknown = positionals.find((name) => !PARTS.includes(name));
if (unknown) {
  console.error(`bench: ${unknown} is none of: ${PARTS.join(', ')}`);
  process.exit(2);
}
mkdirSync(resultsFolder, { recursive: true });
// A part that wants a cache names its own.
process.env.REDWARF_CACHE = 'off';
// With it, Node reads all certificates at each start.
delete process.env.NODE_EXTRA_CA_CERTS;
for (const part of positionals.length > 0 ? positionals : PARTS) {
  const rows = await (await import(`./${part}.js`)).measure();
  writeFileSync(resultsOf(part), JSON.stringify(rows));
  console.log(table(rows));
}
if (values.write) writeManual();
