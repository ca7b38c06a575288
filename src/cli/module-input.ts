import { accessSync, constants, statSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Listing, TransformOptions } from '../../transform/options.js';
import { InputError } from '../read/errors.js';
import { type FileSearch, fileResolver } from '../system/file-resolver.js';
import { showProgress } from '../system/progress.js';
import { naming } from './errors.js';
import { readInput } from './files.js';
import type { ModuleFlags } from './module-flags.js';

export interface ModuleInput {
  bytes: Uint8Array;
  /** For the library: `settings` with a resolver for `search`. */
  options: TransformOptions;
  /** The same without the resolver, for a `LaunchRequest`. */
  settings: Omit<TransformOptions, 'resolve'>;
  search: FileSearch;
  /** The files that the user named, which no output may replace. */
  paths: string[];
}

/** A file that the user names must be there; one that the module names is only a reported loss. */
function existing(path: string, kind: 'file' | 'folder'): string {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!(kind === 'file' ? stats?.isFile() : stats?.isDirectory())) throw new InputError(`${path}: no such ${kind}`);
  accessSync(path, constants.R_OK);
  return resolve(path);
}

export function fileSearch(path: string, flags: ModuleFlags): FileSearch {
  const file = (name?: string): string | undefined => name && existing(name, 'file');
  return {
    modulePath: path === '-' ? undefined : resolve(path),
    debugFile: file(flags['debug-file']),
    dwp: file(flags.dwp),
    dwoDirs: flags['dwo-dir']?.map((folder) => existing(folder, 'folder')),
    sourceMap: file(flags['source-map']),
  };
}

/** A `.wat` file is assembled, and is its own source. */
async function readCode(path: string): Promise<{ bytes: Uint8Array; listing?: Listing }> {
  const bytes = await readInput(path);
  if (!/\.wat$/i.test(path)) return { bytes };
  const { assemble } = await import('../wasm/wabt.js');
  const text = new TextDecoder().decode(bytes);
  return { bytes: await naming({ module: path }, () => assemble(text)), listing: { path: resolve(path), text } };
}

/** Reads the module that a command was given, and turns `moduleFlags` into the library's options. */
export async function readModule(path: string, flags: ModuleFlags): Promise<ModuleInput> {
  const { bytes, listing } = await readCode(path);
  const search = fileSearch(listing ? '-' : path, flags);
  const { module, strict } = flags;
  const settings = { listing, module, prefixMap: flags['prefix-map'], strict, onProgress: showProgress };
  const paths = [path, search.debugFile, search.dwp, search.sourceMap].filter((name) => name !== undefined);
  return { bytes, options: { ...settings, resolve: fileResolver(search) }, settings, search, paths };
}
