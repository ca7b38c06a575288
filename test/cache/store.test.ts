import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, readdirSync, readFileSync, statSync, truncateSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { cacheKey, hasCache, readCache, writeCache } from '../../dist/src/system/cache.js';
import { ConsultedFiles } from '../../dist/src/system/consulted-files.js';
import { fileResolver } from '../../dist/src/system/file-resolver.js';
import { root, tempFolder } from '../support/index.js';

const value = { text: 'é', bytes: Uint8Array.of(1, 2, 3), lists: [Int32Array.of(-1, 7), Float64Array.of(2 ** 50)] };
const key = cacheKey('a result');
let folder = '';
const pathOf = (name) => join(folder, `${name}.redwarf`);

beforeEach(() => {
  folder = join(tempFolder(), 'cache');
  vi.stubEnv('REDWARF_CACHE', folder);
});
afterEach(() => vi.unstubAllEnvs());

test('a value comes back, from a file that only the user can read', () => {
  expect(readCache(key)).toBeUndefined();
  writeCache(key, value);
  expect(readCache(key)).toEqual(value);
  expect([folder, pathOf(key)].map((path) => statSync(path).mode & 0o777)).toEqual([0o700, 0o600]);
});

test('the folder follows XDG_CACHE_HOME, and REDWARF_CACHE=off leaves it alone', () => {
  const home = tempFolder();
  vi.stubEnv('XDG_CACHE_HOME', home);
  vi.stubEnv('REDWARF_CACHE', 'off');
  writeCache(key, value);
  expect(readdirSync(home)).toEqual([]);
  vi.stubEnv('REDWARF_CACHE', undefined);
  writeCache(key, value);
  expect(readdirSync(join(home, 'redwarf/results'))).toEqual([`${key}.redwarf`]);
  vi.stubEnv('REDWARF_CACHE', 'off');
  expect(readCache(key)).toBeUndefined();
  vi.stubEnv('REDWARF_CACHE', '0');
  expect(hasCache()).toBe(false);
});

test('an entry that is changed, cut short or renamed is not read', () => {
  writeCache(key, value);
  const whole = readFileSync(pathOf(key));
  for (let at = 0; at < whole.length; at++) {
    for (const damaged of [whole.map((byte, i) => (i === at ? byte ^ 1 : byte)), whole.subarray(0, at)]) {
      writeFileSync(pathOf(key), damaged);
      expect(readCache(key)).toBeUndefined();
    }
  }
  writeFileSync(pathOf(cacheKey('another')), whole);
  expect(readCache(cacheKey('another'))).toBeUndefined();
});

test('a folder that others may write in, or that cannot be made, is not used', () => {
  writeCache(key, value);
  chmodSync(folder, 0o777);
  expect(readCache(key)).toBeUndefined();
  vi.stubEnv('REDWARF_CACHE', join(pathOf(key), 'below a file'));
  writeCache(key, value);
  expect(readCache(key)).toBeUndefined();
});

test('past a gigabyte, the entries that were used longest ago go, and no other file', () => {
  writeCache(key, value);
  const large = ['old', 'newer', 'newest'].map((name) => `${cacheKey(name)}.redwarf`);
  for (const [age, name] of ['notes.txt', ...large].entries()) {
    writeFileSync(join(folder, name), '');
    truncateSync(join(folder, name), 400 * 2 ** 20);
    utimesSync(join(folder, name), 10 + age, 10 + age);
  }
  utimesSync(pathOf(key), 1, 1);
  readCache(key);
  writeCache(cacheKey('last'), value);
  const kept = ['notes.txt', ...large.slice(1), `${key}.redwarf`, `${cacheKey('last')}.redwarf`];
  expect(readdirSync(folder).sort()).toEqual(kept.sort());
});

test('processes that write one entry at once always read a whole one', async () => {
  const script = `
    import { readCache, writeCache } from ${JSON.stringify(join(root, 'dist/src/system/cache.js'))};
    for (let round = 0; round < 40; round++) {
      writeCache('${key}', new Uint8Array(200_000 + round).fill(round));
      const bytes = readCache('${key}');
      if (bytes.at(-1) !== bytes.length - 200_000) process.exit(1);
    }`;
  const run = () => once(spawn(process.execPath, ['--input-type=module', '-e', script], { stdio: 'inherit' }), 'exit');
  expect((await Promise.all([run(), run(), run()])).map(([status]) => status)).toEqual([0, 0, 0]);
  expect(readdirSync(folder)).toHaveLength(1);
});

test('a result holds only while the files that it consulted, or missed, are the same', () => {
  const modulePath = join(tempFolder(), 'app.wasm');
  const files = () => new ConsultedFiles(fileResolver({ modulePath }));
  const keep = (matches?) => {
    const consulted = files();
    consulted.resolve({ kind: 'source-map', name: 'app.wasm.map', matches });
    consulted.write(key, value);
    return files().read(key);
  };
  expect(keep()).toEqual(value);
  writeFileSync(`${modulePath}.map`, 'first');
  expect(files().read(key)).toBeUndefined();
  expect(keep()).toEqual(value);
  writeFileSync(`${modulePath}.map`, 'other');
  expect(files().read(key)).toBeUndefined();
  expect(keep(() => false)).toBeUndefined();
});
