import type { InferredOptionTypes, Options } from 'yargs';
import { UsageError } from './errors.js';

export const pathFlag = (describe: string) =>
  ({ type: 'string', requiresArg: true, describe, coerce: last<string> }) as const;

/** A flag that is given twice keeps its last value. */
export function last<T>(value: T | T[]): T {
  return [value].flat().at(-1) as T;
}

function moduleIndex(value: string | string[]): number {
  if (!/^\d+$/.test(last(value))) throw new UsageError(`--module takes an index such as 0, not "${value}"`);
  return Number(last(value));
}

/** Split at the last `=`, as GCC does: the user can choose the new folder's name, but not the old one's. */
function prefixPair(value: string): [string, string] {
  const split = value.lastIndexOf('=');
  if (split < 0) throw new UsageError(`--prefix-map takes OLD=NEW, not "${value}"`);
  return [value.slice(0, split), value.slice(split + 1)];
}

/** For every command that reads a module's debug information. Its positional cannot be called `module`. */
export const moduleFlags = {
  module: { ...pathFlag('Index of the core module, in a component'), coerce: moduleIndex },
  'debug-file': pathFlag("Wasm file that holds the module's DWARF"),
  dwp: pathFlag('DWARF package [default: MODULE.dwp]'),
  'dwo-dir': { type: 'string', array: true, requiresArg: true, describe: 'Folder to search for .dwo files' },
  'source-map': pathFlag('Source map, for a module without DWARF'),
  'prefix-map': {
    type: 'string',
    array: true,
    requiresArg: true,
    describe: 'OLD=NEW: replace the start of source paths',
    coerce: (values: string[]) => values.map(prefixPair),
  },
  strict: { type: 'boolean', describe: 'Fail if any debug information is lost' },
} as const satisfies Record<string, Options>;

export type ModuleFlags = Partial<InferredOptionTypes<typeof moduleFlags>>;

/** For the commands that write debug information. */
export const listingFlag = {
  listing: {
    type: 'boolean',
    describe: 'Step through functions without debug information as WebAssembly text [default: if the program has none]',
  },
} as const satisfies Record<string, Options>;
