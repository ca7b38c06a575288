// Where other people's programs are, and our own scripts.
import { accessSync, constants, readdirSync, statSync } from 'node:fs';
import { delimiter, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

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

/** A script in the package's `debugger/` folder. */
export function shippedScript(name: string): string {
  return fileURLToPath(new URL(`../../../../debugger/${name}`, import.meta.url));
}
