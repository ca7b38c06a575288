import { basename } from 'node:path';
import { findProgram, newestVersioned } from '../engines/shared/tools.js';
import { EnvironmentError } from '../system/errors.js';

export interface Debugger {
  kind: 'gdb' | 'lldb';
  path: string;
}

/** `name` is `gdb`, `lldb`, or the name or path of either. `foreign` asks for a GDB that knows other architectures. */
export function findDebugger(name: string, foreign: boolean = false): Debugger {
  const kind = basename(name).includes('lldb') ? 'lldb' : 'gdb';
  const multiarch = name === 'gdb' && foreign ? findProgram('gdb-multiarch') : undefined;
  const path = multiarch ?? findProgram(name) ?? (name === 'lldb' ? newestVersioned('lldb') : undefined);
  if (path) return { kind, path };
  if (name !== kind) throw new EnvironmentError(`--debugger ${name}: no such program; give gdb, lldb or a path to one`);
  throw new EnvironmentError(
    `${name} is not on PATH: install it (on Debian, "apt install ${name}") or give its path with --debugger`,
  );
}
