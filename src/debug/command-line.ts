import { closeSync, openSync, readSync } from 'node:fs';
import { basename } from 'node:path';
import { findProgram } from '../engines/shared/tools.js';
import { isElf } from '../read/elf/codec.js';
import { EnvironmentError } from '../system/errors.js';

/** The name of a file that Node runs. */
export const SCRIPT = /\.[cm]?[jt]s$/;
/** Linux reads this much of a `#!` line, and follows this many of them. */
const HEAD_SIZE = 256;
const MAX_INTERPRETERS = 4;

export function headOf(path: string): Buffer {
  const [file, head] = [openSync(path, 'r'), Buffer.alloc(HEAD_SIZE)];
  try {
    return head.subarray(0, readSync(file, head));
  } finally {
    closeSync(file);
  }
}

/** The words that stand before a script's path. `env NAME` is left out, since a debugger would stop at its `exec`. */
function interpreterOf(head: Buffer): string[] {
  const [, program = '/bin/sh', argument] = /^#![ \t]*(\S+)[ \t]*(.*\S)?/.exec(head.toString()) ?? [];
  if (!argument) return [program];
  return basename(program) === 'env' && /^\w[\w.-]*$/.test(argument) ? [argument] : [program, argument];
}

/** The executable that a command starts, and the arguments that it gets before the command's own. */
export function executableOf(name: string, depth: number = 0): { program: string; args: string[] } {
  const path = findProgram(name);
  if (!path) {
    const advice = name.includes('/') ? 'no such executable file' : 'no such program on PATH';
    throw new EnvironmentError(`${name}: ${advice}; give a command, a Node script or a module`);
  }
  const head = headOf(path);
  if (isElf(head)) return { program: path, args: [] };
  if (depth === MAX_INTERPRETERS) throw new EnvironmentError(`${path}: too many levels of #! interpreters`);
  const [interpreter, ...options] = interpreterOf(head);
  const { program, args } = executableOf(interpreter, depth + 1);
  return { program, args: [...args, ...options, path] };
}
