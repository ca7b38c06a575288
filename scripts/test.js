// `npm test`: installs what is missing, builds, runs vitest with the given arguments and prints the count last.
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { root, tempFolder } from '../test/support/files.js';

const succeeds = (program, ...args) => spawnSync(program, args, { cwd: root, stdio: 'inherit' }).status === 0;

function finish(passed, failed) {
  console.log(`${passed} passed, ${failed} failed`);
  process.exit(failed === 0 ? 0 : 1);
}

const ready =
  (existsSync(join(root, 'node_modules/vitest')) || succeeds('npm', 'ci')) &&
  succeeds(process.execPath, 'scripts/setup.js') &&
  succeeds('npm', 'run', '--silent', 'build');
if (!ready) finish(0, 1);

const resultFile = join(tempFolder(), 'results.json');
const reporters = ['--reporter=default', '--reporter=json', `--outputFile.json=${resultFile}`];
const clean = succeeds('npx', 'vitest', 'run', ...reporters, ...process.argv.slice(2));
const results = existsSync(resultFile) ? JSON.parse(readFileSync(resultFile, 'utf8')) : {};
// A file that does not load, or an error outside any test, fails no test but has to count.
finish(results.numPassedTests ?? 0, Math.max(results.numFailedTests ?? 0, clean ? 0 : 1));
