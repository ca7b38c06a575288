import { readFileSync, statSync } from 'node:fs';
import { dirname, join, parse, resolve, win32 } from 'node:path';
import { pathOfUrl } from '../read/file-url.js';
import type { FileRequest, ResolvedFile, Resolver } from '../read/resolver.js';

/** Where to look for a module's debug information. Plain data, so that it can cross to another process. */
export interface FileSearch {
  /** The module's file. Without it, relative names count from the working directory. */
  modulePath?: string;
  /** Used in place of the file that `external_debug_info` names, or of the module's own DWARF. */
  debugFile?: string;
  dwp?: string;
  /** Folders to search first for `.dwo` files. */
  dwoDirs?: string[];
  /** Used in place of the file that `sourceMappingURL` names. */
  sourceMap?: string;
}

/** The local paths that a URL may stand for. One with a host gives only its last part: nothing is fetched. */
function urlCandidates(url: string, folder: string): string[] {
  const decoded = pathOfUrl(url.replace(/[?#].*/s, ''));
  const remote = /^([a-z][a-z\d+.-]+:)?\/\//i.test(decoded);
  const names = [...(remote ? [] : [decoded, url]), win32.basename(decoded)];
  return names.map((name) => resolve(folder, name));
}

function dwoCandidates({ name, directory = '' }: FileRequest, folders: string[]): string[] {
  const path = name.replaceAll('\\', '/');
  // The longest tail first, so that `a/util.dwo` and `b/util.dwo` stay apart in a tree that has moved.
  const tails = path.split('/').map((_, start, parts) => parts.slice(start).join('/'));
  return [...folders.flatMap((folder) => tails.map((tail) => join(folder, tail))), resolve(directory, path)];
}

function candidates(request: FileRequest, search: FileSearch): string[] {
  const { modulePath } = search;
  const folder = modulePath ? dirname(modulePath) : '.';
  if (request.kind === 'dwo') return dwoCandidates(request, [...(search.dwoDirs ?? []), folder]);
  const named = { external: search.debugFile, dwp: search.dwp, 'source-map': search.sourceMap }[request.kind];
  if (named) return [named];
  if (request.kind !== 'dwp') {
    // The usual names, for a pair of files that was renamed.
    const usual = modulePath ? [`${modulePath}${request.kind === 'external' ? '.debug.wasm' : '.map'}`] : [];
    return request.name ? [...urlCandidates(request.name, folder), ...usual] : [];
  }
  const owners = [modulePath, search.debugFile].filter((path) => path !== undefined);
  return owners.flatMap((path) => [`${path}.dwp`, join(dirname(path), `${parse(path).name}.dwp`)]);
}

/** A module may name anything, so only a readable regular file counts: a device or a pipe could block for ever. */
function readRegularFile(path: string): Uint8Array | undefined {
  try {
    return statSync(path).isFile() ? readFileSync(path) : undefined;
  } catch {
    return undefined;
  }
}

/** A resolver that finds files beside the module, or where `search` says. It never uses a network. */
export function fileResolver(search: FileSearch): Resolver {
  return (request) => {
    let mismatch: ResolvedFile | undefined;
    for (const path of new Set(candidates(request, search))) {
      const bytes = readRegularFile(path);
      if (bytes && (request.matches?.(bytes) ?? true)) return { bytes, path };
      mismatch ??= bytes && { bytes, path };
    }
    return mismatch;
  };
}
