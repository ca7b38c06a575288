// A version manager puts a shim on PATH: a script, or a program of its own, that starts the real one. A debugger needs that.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, constants, openSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { EnvironmentError } from '../../system/errors.js';
import type { Launch } from '../engine.js';

/** Every shell sets these for itself. */
const SHELL_VARIABLES = ['_', 'SHLVL', 'PWD', 'OLDPWD'];

const strings = (pid: string, file: string): string[] =>
  readFileSync(`/proc/${pid}/${file}`, 'utf8').split('\0').slice(0, -1);

/** The last process in the chain that starts at `pid` and hands `argument` on. */
function innermost(pid: string, argument: string): string {
  const child = readdirSync('/proc').find((other) => {
    try {
      return (
        readFileSync(`/proc/${other}/status`, 'latin1').includes(`\nPPid:\t${pid}\n`) &&
        strings(other, 'cmdline').includes(argument)
      );
    } catch {
      // It is no process, or it has ended.
      return false;
    }
  });
  return child ? innermost(child, argument) : pid;
}

/**
 * What a shim starts, with the arguments and variables that it adds. It is run once, with arguments that make the real
 * program read a file. That file is a FIFO, so the program waits while we look at it.
 */
export async function behindShim(shim: string, reading: (file: string) => string[], scratch: string): Promise<Launch> {
  const fifo = join(scratch, 'shim-input');
  execFileSync('mkfifo', [fifo]);
  const given = reading(fifo);
  const child = spawn(shim, given, { stdio: 'ignore' });
  const [exit, opening] = [once(child, 'exit'), open(fifo, 'w')];
  const refusal = `cannot tell which program ${shim} starts: put the real one first on PATH`;
  try {
    if (Array.isArray(await Promise.race([exit, opening]))) throw new EnvironmentError(refusal);
    const pid = innermost(String(child.pid), fifo);
    const [, ...args] = strings(pid, 'cmdline');
    if (args.splice(-given.length).join('\0') !== given.join('\0')) throw new EnvironmentError(refusal);
    const added = strings(pid, 'environ')
      .map((setting) => setting.split(/=(.*)/s))
      .filter(([name, value]) => process.env[name] !== value && !SHELL_VARIABLES.includes(name));
    return { program: readlinkSync(`/proc/${pid}/exe`), args, env: Object.fromEntries(added) };
  } finally {
    // Our own reader lets the opening finish if the shim never got there.
    const reader = openSync(fifo, constants.O_RDONLY | constants.O_NONBLOCK);
    await (await opening).close();
    closeSync(reader);
    await exit;
  }
}
