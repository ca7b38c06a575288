// npm runs this before it packs, and when it installs from git: a fresh build, with only the public API's types.
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { resolve } from 'node:path';

const TSC = 'node_modules/typescript/bin/tsc';

rmSync('dist', { recursive: true, force: true });
execFileSync(process.execPath, [TSC], { stdio: ['ignore', 2, 2] });
await import('./bundle.js');

const entries = Object.values(JSON.parse(readFileSync('package.json', 'utf8')).exports).flatMap(
  ({ types }) => types ?? [],
);
const listed = execFileSync(process.execPath, [
  TSC,
  '--ignoreConfig',
  '--module',
  'nodenext',
  '--listFilesOnly',
  ...entries,
]);
const reachable = new Set(
  String(listed)
    .split(/\r?\n/)
    .map((path) => resolve(path)),
);
for (const name of readdirSync('dist', { recursive: true })) {
  const path = resolve('dist', name);
  if (path.endsWith('.d.ts') && !reachable.has(path)) rmSync(path);
}
