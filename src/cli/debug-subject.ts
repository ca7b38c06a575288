import { statSync } from 'node:fs';
import { headOf, SCRIPT } from '../debug/command-line.js';
import { InputError } from '../read/errors.js';
import { UsageError } from './errors.js';

/** What `redwarf debug` was given. `run ARGUMENTS` replaces `args`. */
export type Subject = { module: string; args: string[] } | { command: string[]; args: string[] } | { pid: number };

const isFile = (path: string): boolean => statSync(path, { throwIfNoEntry: false })?.isFile() ?? false;
const isModule = (word: string): boolean =>
  /^-$|\.(wasm|wat)$/i.test(word) || (isFile(word) && headOf(word).toString('latin1').startsWith('\0asm'));

/** `rest` is what follows `--`. */
export function subjectOf(file: string | undefined, rest: string[], pid?: number): Subject {
  const [first, ...args] = file === undefined ? rest : [file, ...rest];
  if (pid !== undefined && first !== undefined) throw new UsageError('--pid takes no file and no command');
  if (pid !== undefined) return { pid };
  if (first === undefined)
    throw new UsageError('name a module or a Node script, a command after --, or a process with --pid');
  if (!SCRIPT.test(first) || isModule(first)) {
    return file !== undefined || isModule(first) ? { module: first, args } : { command: [first], args };
  }
  if (!isFile(first)) throw new InputError(`${first}: no such file`);
  return { command: [process.execPath, first.startsWith('-') ? `./${first}` : first], args };
}
