import { existsSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';

export const root = resolve(import.meta.dirname, '../..');
export const cacheFolder = join(root, '.cache');

/** The absolute path of a file under `fixtures/`. An absolute path stays as it is. */
export const fixture = (path) => resolve(root, 'fixtures', path);

/** Other people's modules, read in place. The folder is optional. */
export const corpusFolder = process.env.REDWARF_CORPUS ?? resolve(root, '../shared/corpus');

/** The corpus's files with this ending, sorted; none where there is no corpus. */
export function corpusFiles(ending = '.wasm') {
  if (!existsSync(corpusFolder)) return [];
  const names = readdirSync(corpusFolder, { recursive: true }).filter((name) => name.endsWith(ending));
  return names.sort().map((name) => join(corpusFolder, name));
}

let scratch;

/** A new empty folder. It is removed when the test run, or else the process, ends. */
export function tempFolder(prefix = 'case-') {
  scratch ??= process.env.REDWARF_TEST_SCRATCH ?? removedAtExit(mkdtempSync(join(tmpdir(), 'redwarf-test-')));
  return mkdtempSync(join(scratch, prefix));
}

function removedAtExit(folder) {
  process.once('exit', () => rmSync(folder, { recursive: true, force: true }));
  return folder;
}
