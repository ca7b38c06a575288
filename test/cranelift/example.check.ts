// `npm run test:cranelift`: the compiler in `examples/cranelift`, as a JIT and through an object.
import { copyFileSync, cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { compare } from '../parity/compare.js';
import { ownProgram, programName, programPaths, wasmBuild } from '../parity/programs.js';
import { describe as describeResult, tally } from '../parity/report.js';
import { compareRuns } from '../parity/runs/compare.js';
import { serverCommand } from '../serve/support.js';
import { codeBlocks } from '../support/docs.js';
import { cliPath, fixture, gdb, lldb, output, redwarf, run, tempFolder } from '../support/index.js';
import { clifwasm, compiled, exampleFolder, linked } from './example.js';

/** It imports a shared memory. */
const UNSUPPORTED = 'ring_buffer';
/** The judge's questions that `docs/compilers.md` says go unanswered. */
const UNSERVED = { 'cranelift-jit': ['call'], 'cranelift-object': ['call', 'finish'] };
const PROGRAMS = new Map(programPaths().map((path) => [programName(path), path]));
const JUMPS = fixture('cranelift/jumps.c');

beforeAll(clifwasm, 1_800_000);

const withVerdict = (results, ...verdicts) => results.filter(({ verdict }) => verdicts.includes(verdict));

describe.each(['cranelift-jit', 'cranelift-object'])('%s', (subject) => {
  test.each([
    ...[...PROGRAMS.keys()].filter((name) => name !== UNSUPPORTED).map((name) => [name, 'gdb']),
    ...['stack_machine', 'shapes', 'ledger'].map((name) => [name, 'lldb']),
  ])('shows every value of %s in %s', async (name, choice) => {
    const { results } = await compare(PROGRAMS.get(name), { subject, debugger: choice });
    const missing = withVerdict(results, 'missing').filter(({ verb }) => !UNSERVED[subject].includes(verb));
    expect([...missing, ...withVerdict(results, 'wrong')].map(describeResult)).toEqual([]);
    expect(tally(results).right).toBeGreaterThan(10);
  });

  test('shows no wrong value at -O2', async () => {
    const { results } = await compare(PROGRAMS.get('lru_cache'), { subject, opt: 'O2' });
    expect(withVerdict(results, 'wrong').map(describeResult)).toEqual([]);
    expect(tally(results).right).toBeGreaterThan(30);
  });

  test.each(['hits', 'steps'])('has the %s of the native build', async (task) => {
    for (const path of [JUMPS, PROGRAMS.get('lru_cache')]) {
      const { results } = await compareRuns(ownProgram(path), task, { subject, steps: 200 });
      expect(withVerdict(results, 'wrong', 'unjudged')).toEqual([]);
      expect(withVerdict(results, 'native').length).toBeGreaterThan(10);
    }
  });
});

describe('a plain debugger', () => {
  const WAYS = { JIT: (wasm) => [clifwasm(), 'run', wasm], object: (wasm) => [linked(wasm, tempFolder())] };
  const env = { REDWARF_SERVE: serverCommand() };

  test.each(Object.keys(WAYS))("shows the %s's frames and values", (way) => {
    const command = WAYS[way](wasmBuild(JUMPS, 'O0'));
    const commands = ['b jumps.c:9', 'run', 'c', 'bt', 'p 100 * n + total'];
    const FRAMES = /classify ?\(n=4\) at .*jumps\.c:9.*main.* at .*jumps\.c:22.*wasm_enter.*[=)] 401$/ms;
    for (const start of [gdb, lldb]) expect(start(commands, command, { env }).stdout).toMatch(FRAMES);
  });

  test('has the same callers at every instruction of a function, up to its ret', () => {
    const commands = ['b *classify', 'run', ...Array(120).fill(['bt', 'stepi']).flat()];
    const { stdout } = gdb(commands, WAYS.object(wasmBuild(JUMPS, 'O0')));
    const callers = [...stdout.matchAll(/^#0 .*classify .*\n#1 +(.*)/gm)].map(([, caller]) => caller);
    expect(stdout).toMatch(/^#0 .*main /m);
    expect([...new Set(callers)]).toEqual([expect.stringMatching(/ in main \(\) at .*jumps\.c:22/)]);
  });
});

test('its map has no mistakes', () => {
  const wasm = wasmBuild(PROGRAMS.get('lru_cache'), 'O0');
  const { stdout, status } = redwarf(['check', wasm, 'guest.o', '--map', 'map.json'], { cwd: compiled(wasm) });
  expect(status, stdout).toBe(0);
});

test('it refuses the program that it cannot compile', () => {
  const { stderr } = run(clifwasm(), ['run', wasmBuild(PROGRAMS.get(UNSUPPORTED), 'O0')]);
  expect(stderr).toContain('env.memory is not supported');
});

test("the guide's commands make a program that prints what the JIT does", () => {
  const cwd = tempFolder();
  cpSync(exampleFolder, cwd, { recursive: true, filter: (path) => !path.endsWith('/target') });
  copyFileSync(wasmBuild(PROGRAMS.get('lru_cache'), 'O0'), join(cwd, 'app.wasm'));
  mkdirSync(join(cwd, 'target'));
  symlinkSync(dirname(clifwasm()), join(cwd, 'target/debug'));
  writeFileSync(join(cwd, 'redwarf'), `#!/bin/sh\nexec "${process.execPath}" "${cliPath}" "$@"`, { mode: 0o755 });
  const script = codeBlocks('docs/compilers.md', 'sh')[1].replace('cargo build\n', '');
  output('sh', ['-ec', script], { cwd, env: { PATH: cwd + delimiter + process.env.PATH } });
  const printed = output(join(cwd, 'app'));
  expect(printed).toContain('evicting 2');
  expect(output(clifwasm(), ['run', 'app.wasm'], { cwd })).toBe(printed);
});

test('its debug code is under 300 lines', () => {
  expect(readFileSync(join(exampleFolder, 'src/debug.rs'), 'utf8').split('\n').length).toBeLessThan(300);
});
