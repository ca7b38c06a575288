// Whole GDB sessions, for `medians`: the same commands natively, under `redwarf debug` and on Wasmtime.
import { join } from 'node:path';
import { cliPath, commandFile, tempFolder, tool } from '../test/support/index.js';
import { timed } from './measure.js';

/** For `env`: a cache that holds nothing yet. */
export const emptyCache = () => ({ REDWARF_CACHE: join(tempFolder(), 'cache') });

/** Ways to run `commands`. Each throws unless GDB's output matches `expected`. */
export function sessions(commands, expected) {
  const file = commandFile(['set breakpoint pending on', ...commands]);
  const checked = (program, args, env) => {
    const result = timed(program, args, { env });
    if (!expected.test(result.stdout)) throw new Error(`${expected} is not in:\n${result.stdout}`);
    return result;
  };
  const inGdb = (...commandLine) =>
    checked('gdb', ['-batch', '-iex', 'set debuginfod enabled off', '-x', file, '--args', ...commandLine]);
  return {
    native: inGdb,
    ours: (module, { env, flags = [] } = {}) =>
      checked(process.execPath, [cliPath, 'debug', module, ...flags, '--batch', file], env),
    /** Wasmtime compiles the module anew, with its best setting for values. */
    wasmtime: (module) =>
      inGdb(tool('wasmtime'), 'run', '-D', 'debug-info', '-O', 'opt-level=0', '-C', 'cache=n', module),
  };
}
