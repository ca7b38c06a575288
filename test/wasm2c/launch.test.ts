import { delimiter, dirname } from 'node:path';
import { expect, test } from 'vitest';
import { commandFile, compileWasm, fixture, redwarf, tool } from '../support/index.js';
import { at, WABT } from './build.js';
import { frames } from './transcript.js';

const source = fixture('wasm2c/traps.c');
const wasm = compileWasm(source, { flags: ['-mbulk-memory'], linkFlags: ['-nostdlib', '-Wl,--no-entry'] });
const TRAPS = ['load', 'divide', 'unreachable', 'indirect', 'fill'];

const pathWith = (version) => [dirname(tool(WABT[version])), process.env.PATH].join(delimiter);

function debug(commands, env, module = wasm) {
  return redwarf(['debug', module, '--engine', 'wasm2c', '--batch', commandFile(commands)], { env });
}

test.each(Object.keys(WABT))('wabt %s: each kind of trap stops at its source line', (version) => {
  const commands = TRAPS.flatMap((_, i) => [
    'run',
    `set var kind = ${i + 1}`,
    'continue',
    'echo @@\\n',
    'bt',
    'p witness',
    'echo @@\\n',
  ]);
  const { stdout, stderr } = debug(['break entry', ...commands, 'delete', 'run'], { PATH: pathWith(version) });
  const stops = stdout.split('@@\n').filter((_, i) => i % 2);
  expect(stops.map((stop) => frames(stop).slice(0, 2))).toEqual(
    TRAPS.map((trap) => [`fail@${at(trap, source)}`, `entry@${at('entry', source)}`]),
  );
  expect(stops.map((stop) => stop.match(/\$\d+ = (.*)/)[1])).toEqual(['11', '22', '33', '44', '55']);
  expect(stderr).toContain('wasm trap: Integer divide by zero');
  expect(stdout).toContain('exited with code 052');
});

test('a missing compiler is named', () => {
  const { status, stderr } = debug(['run'], { REDWARF_CC: 'no-such-cc -O2' });
  expect(stderr).toContain('needs no-such-cc on PATH');
  expect(status).toBe(3);
});

test('a module with a shared memory runs on one thread, with wabt 1.0.40', () => {
  const linkFlags = ['-nostdlib', '-Wl,--no-entry,--import-memory,--shared-memory,--max-memory=1048576'];
  const shared = compileWasm(source, { flags: ['-matomics', '-mbulk-memory'], linkFlags });
  const commands = [`break ${at('load', source)}`, 'run', 'p how', 'p table[0] != 0', 'continue'];
  expect(debug(commands, { PATH: pathWith('1.0.40') }, shared).stdout).toMatch(
    /\$1 = 0\n\$2 = 1\n.*exited with code 052/,
  );
  const { status, stderr } = debug(commands, { PATH: pathWith('1.0.32') }, shared);
  expect(stderr).toMatch(/cannot translate it: .*put wabt 1\.0\.40 first on PATH\n$/);
  expect(status).toBe(1);
});
