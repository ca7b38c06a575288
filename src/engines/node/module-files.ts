// The WebAssembly API takes bytes, but debug files and source maps lie beside the file that those came from.
import fs, { closeSync, openSync, readdirSync, readSync, statSync } from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

const MODULE_NAME = /\.(wasm|so)$/;
const PIECE_SIZE = 2 ** 20;

/** The latest comes last. */
const opened = new Set<string>();

const asPath = (name: string): string => (name.startsWith('file:') ? fileURLToPath(name) : resolve(name));

function note(file: unknown): void {
  const name = file instanceof URL ? `${file.protocol}//${file.host}${file.pathname}` : file;
  if (typeof name !== 'string' || !MODULE_NAME.test(name)) return;
  try {
    const path = asPath(name);
    opened.delete(path);
    opened.add(path);
  } catch {
    // The application's own call says what is wrong with it.
  }
}

/** From now on, notes the names of the modules that this thread reads. */
export function watchModuleFiles(): void {
  const readers: [owner: object, names: string[]][] = [
    [fs, ['readFileSync', 'readFile', 'openSync', 'open']],
    [fs.promises, ['readFile', 'open']],
  ];
  for (const [owner, names] of readers) {
    for (const name of names) {
      const apply = (original: () => unknown, self: unknown, args: unknown[]): unknown => {
        note(args[0]);
        return Reflect.apply(original, self, args);
      };
      Reflect.set(owner, name, new Proxy(Reflect.get(owner, name), { apply }));
    }
  }
  syncBuiltinESMExports();
}

/** A piece at a time, so that a large module is not in memory twice. */
function startsWith(path: string, bytes: Uint8Array): boolean {
  const piece = Buffer.allocUnsafe(Math.min(bytes.length, PIECE_SIZE));
  const file = openSync(path, 'r');
  try {
    for (let at = 0; at < bytes.length; at += PIECE_SIZE) {
      if (!piece.subarray(0, readSync(file, piece)).equals(bytes.subarray(at, at + PIECE_SIZE))) return false;
    }
    return true;
  } finally {
    closeSync(file);
  }
}

function holds(path: string, bytes: Uint8Array): boolean {
  try {
    const stats = statSync(path);
    return stats.isFile() && stats.size === bytes.length && startsWith(path, bytes);
  } catch {
    return false;
  }
}

function modulesBeside(script: string): string[] {
  try {
    const folder = dirname(asPath(script));
    return readdirSync(folder).flatMap((name) => (MODULE_NAME.test(name) ? join(folder, name) : []));
  } catch {
    return [];
  }
}

/** A file with these bytes: one that was read, or else one beside one of the `scripts`. */
export function findModuleFile(bytes: Uint8Array, scripts: string[]): string | undefined {
  const isIt = (path: string): boolean => holds(path, bytes);
  return [...opened].findLast(isIt) ?? scripts.flatMap(modulesBeside).find(isIt);
}
