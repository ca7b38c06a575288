// Running programs: any tool, our CLI and the debuggers.
import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';
import { root, tempFolder } from './files.js';
import { tool } from './tools.js';

export const cliPath = join(root, 'dist/src/cli/main.js');

/**
 * Runs a program (a name for `tool`, or an absolute path) and returns `{ status, signal, stdout, stderr }`.
 * Options are those of `spawnSync`; `env` adds to the environment. Throws at the timeout.
 */
export function run(program, args = [], { env, ...options } = {}) {
  const { error, status, signal, stdout, stderr } = spawnSync(isAbsolute(program) ? program : tool(program), args, {
    encoding: 'utf8',
    timeout: 170_000,
    maxBuffer: 2 ** 30,
    env: { ...process.env, ...env },
    ...options,
  });
  if (error) throw new Error(`${program} ${args.join(' ')}: ${error.message}\n${stdout}\n${stderr}`);
  return { status, signal, stdout, stderr };
}

/** Like `run`, but returns the standard output and throws unless the program succeeds. */
export function output(program, args = [], options = {}) {
  const { status, signal, stdout, stderr } = run(program, args, options);
  if (status !== 0) throw new Error(`${program} ${args.join(' ')} ended with ${signal ?? status}\n${stdout}${stderr}`);
  return stdout;
}

/** Runs the built CLI. */
export const redwarf = (args, options) => run(process.execPath, [cliPath, ...args], options);

/** Writes debugger commands to a file, as for `redwarf debug --batch`. */
export function commandFile(commands) {
  const path = join(tempFolder(), 'commands');
  writeFileSync(path, `${commands.join('\n')}\n`);
  return path;
}

/**
 * Runs GDB in batch mode on `[program, ...arguments]`, which may be empty. A failing command does not stop the rest.
 * `options.debugger` picks another binary, such as `gdb18`. Returns what `run` does.
 */
export function gdb(commands, commandLine = [], { debugger: binary = 'gdb', ...options } = {}) {
  const script = ['set breakpoint pending on', 'set width 0', ...commands].flatMap((command) => ['-ex', command]);
  const target = commandLine.length > 0 ? ['--args', ...commandLine] : [];
  return run(binary, ['-nx', '-batch', '-iex', 'set debuginfod enabled off', ...script, ...target], options);
}

/** The same for LLDB. */
export function lldb(commands, commandLine = [], { debugger: binary = 'lldb', ...options } = {}) {
  const script = `command source --stop-on-error false --stop-on-continue false "${commandFile(commands)}"`;
  const target = commandLine.length > 0 ? ['--', ...commandLine] : [];
  return run(binary, ['--no-lldbinit', '--no-use-colors', '--batch', '-o', script, ...target], options);
}
