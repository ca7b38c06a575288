// Does an application behave under `redwarf/register`, with no debugger, as it does without?
import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { fixture, output, root, tempFolder } from '../../support/index.js';
import { sqliteWasm } from '../../support/sqlite.js';
import { assemble, counter, REGISTER } from './support.js';

const WAT_TO_WASM = 'import sys, wasmtime; open(sys.argv[2], "wb").write(wasmtime.wat2wasm(open(sys.argv[1]).read()))';

const application = (name) => join(import.meta.dirname, 'applications', `${name}.js`);

export function assembleFixture(name) {
  const path = join(tempFolder(), `${name}.wasm`);
  const source = fixture(`node/${name}.wat`);
  // wabt has no GC types.
  if (name === 'references') output('wasmtime-51/python', ['-c', WAT_TO_WASM, source, path]);
  else output('wabt/wat2wasm', ['--enable-exceptions', '--debug-names', source, '-o', path]);
  return path;
}

export function apiTour() {
  const trapsAtStart = assemble(`(module (import "host" "count" (func $count))
    (func $start call $count unreachable) (start $start))`);
  return [application('api'), counter('plain'), trapsAtStart];
}

function manyFunctions() {
  const functions = Array.from({ length: 20_000 }, (_, i) => `(func (result i32) i32.const ${i})`);
  return assemble(`(module ${functions.join('\n')} (export "last" (func 19999)))`);
}

/**
 * Each has Node's arguments, and what the run without us must print: two runs that fail alike prove nothing. `since`
 * is the first Node that can run it.
 */
const PROGRAMS = {
  'the API and its errors': { args: apiTour, prints: 'startRunsOnce' },
  'traps and signal listeners': {
    args: () => [application('traps'), assembleFixture('every-trap')],
    prints: 'got SIGILL',
  },
  workers: { args: () => [application('workers'), assembleFixture('every-trap')], prints: 'divide by zero' },
  'vm contexts': {
    args: () => [application('contexts'), manyFunctions(), assembleFixture('every-trap')],
    prints: '19999',
  },
  'GC types': { args: () => [application('exports'), assembleFixture('references')], prints: '-13495500', since: 22 },
  exceptions: { args: () => [application('exports'), assembleFixture('throwing')], prints: 'caught: 2248500' },
  'suspended calls': {
    args: () => [application('suspending'), assembleFixture('throwing')],
    prints: '[ 1, 0, 3 ]',
    since: 26,
  },
  fetch: { args: () => [application('fetch'), assembleFixture('every-trap')], prints: 'divide by zero' },
  '--jitless': { args: () => ['--jitless', '--print', '6 * 7'], prints: '42' },
  SQLite: { args: () => ['--no-warnings', application('wasi'), sqliteWasm()], prints: '\n', isSlow: true },
};

function observe(node, args) {
  const { status, signal, stdout, stderr } = spawnSync(node, args, { cwd: root, encoding: 'utf8', timeout: 120_000 });
  return `${stdout}standard error:\n${stderr}ended with ${signal ?? status}`;
}

function differenceOf(node, { args, prints }) {
  const given = args();
  const plain = observe(node, given);
  if (!plain.includes(prints)) return `it does not run even without register: ${plain}`;
  const [expected, seen] = [plain, observe(node, [...REGISTER, ...given])].map((text) => text.split('\n'));
  const at = expected.findIndex((line, index) => line !== seen[index]);
  return at < 0 ? undefined : `line ${at + 1} is "${seen[at]}", not "${expected[at]}"; it ${seen.at(-1)}`;
}

/** Compares output, error output and exit code. `node` is a path; `quick` leaves out the slow programs. */
export function judgeRegister({ node, quick = false }) {
  const version = Number.parseInt(output(node, ['--version']).slice(1), 10);
  return Object.entries(PROGRAMS)
    .filter(([, { since = 0, isSlow }]) => version >= since && !(quick && isSlow))
    .map(([program, details]) => {
      const difference = differenceOf(node, details);
      return { program, equal: difference === undefined, difference };
    });
}
