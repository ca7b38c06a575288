import { accessSync, constants, readdirSync, statSync } from 'node:fs';
import { basename, delimiter, join, resolve } from 'node:path';
import { EnvironmentError } from '../system/errors.js';

export interface Debugger {
  kind: 'gdb' | 'lldb';
  path: string;
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

function pathFolders(): string[] {
  return (process.env.PATH ?? '').split(delimiter).filter((folder) => folder !== '' && isListable(folder));
}

function isListable(folder: string): boolean {
  try {
    accessSync(join(folder, '.', '/'), constants.R_OK);
    return true;
  } catch {
    return false;
  }
}

/** The absolute path of a program, found as a shell would find it. */
export function findProgram(name: string, suits: (path: string) => boolean = () => true): string | undefined {
  const candidates = name.includes('/') ? [name] : pathFolders().map((folder) => join(folder, name));
  return candidates.map((path) => resolve(path)).find((path) => isExecutable(path) && suits(path));
}

/** Debian installs LLVM's programs only as `lldb-19` and the like. */
export function newestVersioned(program: string): string | undefined {
  const names = pathFolders().flatMap((folder) =>
    readdirSync(folder).filter((name) => new RegExp(`^${program}-\\d+$`).test(name)),
  );
  const [newest] = names.sort((a, b) => b.localeCompare(a, 'en', { numeric: true }));
  return newest && findProgram(newest);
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
