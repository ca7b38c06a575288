// What has to hold on each engine that is a command.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { debugWasm, onTerminal } from '../debug/support.js';
import { cliPath, compileWasm, run, tempFolder } from '../support/index.js';
import { at, stock, withEngine } from './support.js';

const debugOn = (engine, module, commands, { flags = [], env = {}, ...options } = {}) =>
  debugWasm(module, commands, {
    flags: ['--engine', engine, ...flags],
    env: { ...withEngine(engine), ...env },
    ...options,
  });

export function expectSession(engine) {
  const watch = 'watch -l top';
  const call = 'print weigh(top, 0)';
  const commands = ['break stack if height == 1', 'run', 'next', watch, 'continue', 'delete', 'print *top->below'];
  commands.push('set var top->weight = 15', call, 'backtrace 2', 'finish', 'continue');
  const { said } = debugOn(engine, stock(), commands);
  expect(said('run')).toMatch(/Breakpoint 1, stack \(height=1\)/);
  expect(said('continue')).toMatch(/Old value.*New value.*if \(height == 0\)/s);
  expect(said('print *top->below')).toMatch(/\{weight = 21, below = 0x0\}/);
  expect(said(call)).toMatch(/= 15$/);
  expect(said('backtrace 2')).toMatch(/#0 +stack \(height=1\).*\n#1 .* stack \(height=2\)/);
  expect(said('finish')).toMatch(/Value returned is \$\d = 16/);
  expect(said('continue', 1)).toMatch(/total 37\n.*exited with code 045/);
}

const TRAPS = {
  divide: 'division by zero',
  far: 'memory access out of bounds',
  copy: 'memory access out of bounds',
  beyond: 'memory access out of bounds',
  fill: 'memory access out of bounds',
  null: 'null indirect call',
  convert: '(integer overflow|bad conversion to an integer)',
  abort: 'unreachable',
};

export function expectStopsAtTraps(engine, modes = Object.keys(TRAPS)) {
  const commands = modes.flatMap((mode) => [`run ${mode}`, 'backtrace 3']);
  const { said } = debugOn(engine, stock(), [...commands, 'continue']);
  for (const [position, mode] of modes.entries()) {
    expect(said(`run ${mode}`)).toMatch(RegExp(`weigh .*${at(mode)}\\n.*\\nWasm trap: ${TRAPS[mode]}`));
    expect(said('backtrace 3', position)).toMatch(/stack \(height=0\).*\n.*stack \(height=1\)/);
  }
  expect(said('continue')).toMatch(/exited with code/);
}

/** The engine's own command line, for the same folder. */
const PLAIN = {
  wasmer: (data, module) => ['run', '--forward-host-env', `--volume=${data}:/data`, module, '--'],
  wazero: (data, module) => ['run', '--env-inherit', `--mount=${data}:/data`, module],
};

export function expectSameSurroundings(engine) {
  const module = compileWasm('hosts/surroundings.c');
  const data = join(tempFolder(), 'a folder');
  mkdirSync(data);
  writeFileSync(join(data, 'note'), '');
  const [args, env, input] = [['two words', '-x', ''], { INHERITED: 'yes', GIVEN: 'replaced' }, 'from the input\n'];
  const plain = run(`${engine}/${engine}`, [...PLAIN[engine](data, module), ...args], {
    env: { ...env, GIVEN: 'a=b' },
    input,
  });
  expect(plain).toMatchObject({ status: 42, stdout: expect.stringMatching(/given a=b, inherited yes.*opened \d/s) });

  const flags = ['--dir', `${data}::/data`, '--env', 'GIVEN=a=b', '--', ...args];
  const commands = [`break ${at('end', 'hosts/surroundings.c')}`, 'run', 'continue'];
  const { said, stderr } = debugOn(engine, module, commands, { flags, env, input });
  expect(said('run')).toMatch(/Breakpoint 1, main/);
  const printed = said('run').replace(/\n*Breakpoint 1, main.*/s, '\n') + said('continue');
  expect(printed.replace('to the other stream\n', '')).toBe(
    `${plain.stdout}[Inferior 1 (Remote target) exited with code 052]`,
  );
  expect(printed + stderr).toContain(plain.stderr);
}

export async function expectInterrupts(engine) {
  // These two go on reading the terminal at the prompt.
  const reads = !/wasmer|iwasm/.test(engine);
  const { PATH } = process.env;
  Object.assign(process.env, withEngine(engine));
  const terminal = onTerminal([cliPath, 'debug', stock(), '--engine', engine], 170_000);
  process.env.PATH = PATH;
  const say = (command, answer = /\(gdb\) /) => {
    terminal.type(`${command}\n`);
    return terminal.until(answer);
  };
  try {
    await terminal.until(/\(gdb\) /);
    await say('set confirm off');
    for (const mode of ['spin', 'sleep', ...(reads ? ['read'] : [])]) {
      await say(`run ${mode}`, /waiting\r/);
      terminal.type('\x03');
      await terminal.until(/SIGINT.*\(gdb\) /s);
      expect(await say('backtrace -12')).toMatch(/weigh \(.*stack \(height=0\)/s);
    }
    await (reads ? say('continue', /Continuing/) : say('run read', /waiting\r/));
    expect(await say('a line', /exited/)).toMatch(/read a line.*total 33/s);
  } finally {
    terminal.close();
  }
}
