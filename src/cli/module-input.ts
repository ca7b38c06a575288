import { accessSync, constants, statSync } from 'node:fs';
import { resolve } from 'node:path';
import type { TransformOptions } from '../../transform/options.js';
import { type FileSearch, fileResolver } from '../files/resolver.js';
import { InputError } from '../read/errors.js';
import { readInput } from './files.js';
import type { ModuleFlags } from './module-flags.js';

export interface ModuleInput {
  bytes: Uint8Array;
  /** For the library: `settings` with a resolver for `search`. */
  options: TransformOptions;
  /** The same as plain data, for a `LaunchRequest`. */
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

function fileSearch(path: string, flags: ModuleFlags): FileSearch {
  const file = (name?: string): string | undefined => name && existing(name, 'file');
  return {
    modulePath: path === '-' ? undefined : resolve(path),
    debugFile: file(flags['debug-file']),
    dwp: file(flags.dwp),
    dwoDirs: flags['dwo-dir']?.map((folder) => existing(folder, 'folder')),
    sourceMap: file(flags['source-map']),
  };
}

/** Reads the module that a command was given, and turns `moduleFlags` into the library's options. */
export async function readModule(path: string, flags: ModuleFlags): Promise<ModuleInput> {
  const bytes = await readInput(path);
  const search = fileSearch(path, flags);
  const settings = { module: flags.module, prefixMap: flags['prefix-map'], strict: flags.strict };
  const paths = [path, search.debugFile, search.dwp, search.sourceMap].filter((name) => name !== undefined);
  return { bytes, options: { ...settings, resolve: fileResolver(search) }, settings, search, paths };
}
