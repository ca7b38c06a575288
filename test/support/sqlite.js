// SQLite's amalgamation, from the npm package that `npm run setup` unpacks, driven by a program of ours.
import { join } from 'node:path';
import { compileNative, compileWasm } from './compile.js';
import { toolsFolder } from './tools.js';

const folder = join(toolsFolder, 'sqlite/package/deps/sqlite3');
export const sqliteSources = ['subjects/sqlite-queries.c', join(folder, 'sqlite3.c')];

// Both builds get the same options, so that they run the same lines.
const OPTIONS = ['THREADSAFE=0', 'OMIT_LOAD_EXTENSION', 'OMIT_WAL', 'MAX_MMAP_SIZE=0', 'OMIT_RANDOMNESS'];
const flags = [`-I${folder}`, '-w', ...OPTIONS.map((option) => `-DSQLITE_${option}`)];
const EMULATED = ['mman', 'getpid'];

export const sqliteNative = (more = [], driver = sqliteSources[0]) =>
  compileNative([driver, sqliteSources[1]], { flags: [...flags, ...more] });

export const sqliteWasmFlags = {
  flags: [...flags, ...EMULATED.map((name) => `-D_WASI_EMULATED_${name.toUpperCase()}`)],
  linkFlags: EMULATED.map((name) => `-lwasi-emulated-${name}`),
};

export const sqliteWasm = (opt = 'O0', driver = sqliteSources[0]) =>
  compileWasm([driver, sqliteSources[1]], { opt, ...sqliteWasmFlags });
