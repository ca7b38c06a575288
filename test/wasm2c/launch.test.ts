import { delimiter, dirname } from 'node:path';
import { expect, test } from 'vitest';
import { commandFile, compileWasm, fixture, redwarf, tool } from '../support/index.js';
import { at, WABT } from './build.js';
import { frames } from './transcript.js';

const source = fixture('wasm2c/traps.c');
const wasm = compileWasm(source, { flags: ['-mbulk-memory'], linkFlags: ['-nostdlib', '-Wl,--no-entry'] });
const TRAPS = ['load', 'divide', 'unreachable', 'indirect', 'fill'];

function debug(commands, env) {
  return redwarf(['debug', wasm, '--engine', 'wasm2c', '--batch', commandFile(commands)], { env });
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
  const PATH = [dirname(tool(WABT[version])), process.env.PATH].join(delimiter);
  const { stdout, stderr } = debug(['break entry', ...commands, 'delete', 'run'], { PATH });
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
