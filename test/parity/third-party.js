// Programs that we did not write, each built natively and for Wasm. A program has:
// - `sources`: the paths, or their folders, in which stops are judged
// - `watched`: four bytes of a global, as its `symbol`, and the `offset` and `expression` of a part of it
// - `clang`: if it is one file, that and its flags, for other toolchains
// - `valuesIn`: the file in which values are judged, and a pattern for the name of its `unit`
// - `libraryIn`, `resultsIn`: the same for library types and results, with the debugger that is asked natively
import { copyFileSync, readFileSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { cached, compileNative, compileWasm, fixture, output, tool } from '../support/index.js';
import { sqliteNative, sqliteSources, sqliteWasm } from '../support/sqlite.js';

/** Variables that are not yet set then differ from the module's, and so are not compared. */
const PATTERN = '-ftrivial-auto-var-init=pattern';

const withClang = (source, flags) => ({
  native: () => compileNative(source, { flags: [...flags, PATTERN] }),
  wasm: (opt) => compileWasm(source, { opt, flags }),
  clang: { source, flags },
});

function cargoBuild(opt, target) {
  const project = fixture('subjects/releases');
  const inputs = ['Cargo.toml', 'src/main.rs'].map((name) => readFileSync(join(project, name)));
  const name = target ? 'releases.wasm' : 'releases';
  return cached(name, [project, opt, ...inputs], (path, folder) => {
    const env = {
      RUSTC: tool('rustc'),
      CARGO_PROFILE_DEV_OPT_LEVEL: opt.slice(1),
      RUSTFLAGS: target ? '' : '-Clinker=cc',
    };
    const flags = ['--quiet', `--target-dir=${folder}/target`, ...(target ? [`--target=${target}`] : [])];
    output(tool('rust/cargo'), ['build', ...flags], { cwd: project, env, timeout: 900_000 });
    copyFileSync(join(folder, 'target', target ?? '', 'debug', name), path);
  });
}

function csmith(seed) {
  const name = `csmith-${seed}`;
  const flags = ['--seed', `${seed}`, '--no-argc', '--max-funcs', '6'];
  const generate = (path, cwd) => output('csmith', [...flags, '-o', path], { cwd });
  const source = realpathSync(cached(`${name}.c`, flags, generate));
  return {
    name,
    sources: [source, '/usr/include/csmith/'],
    watched: { symbol: 'crc32_context' },
    valuesIn: { source: `${name}.c` },
    ...withClang(source, ['-w', '-I/usr/include/csmith']),
  };
}

const PROGRAMS = {
  sqlite: {
    sources: sqliteSources.map(fixture),
    watched: { symbol: 'sqlite3Stat', offset: 36, expression: 'sqlite3Stat.nowValue[9]' },
    valuesIn: { source: 'sqlite3.c' },
    native: () => sqliteNative([PATTERN]),
    wasm: sqliteWasm,
  },
  json: {
    sources: [fixture('subjects/documents.cpp'), '/usr/include/nlohmann/'],
    watched: { symbol: 'events' },
    valuesIn: { source: 'lexer.hpp', unit: 'documents' },
    libraryIn: { source: 'json.hpp', unit: 'documents', printersIn: 'lldb' },
    ...withClang('subjects/documents.cpp', ['-fstandalone-debug']),
  },
  cargo: {
    sources: [fixture('subjects/releases/'), join(process.env.CARGO_HOME ?? join(homedir(), '.cargo'), 'registry/')],
    crate: 'releases',
    watched: { symbol: 'MATCHES' },
    valuesIn: { source: 'parse.rs', unit: 'semver' },
    libraryIn: { source: 'map.rs', unit: 'serde_json', printersIn: 'gdb18' },
    // GDB 13 crashes on some native results of Rust.
    resultsIn: { source: 'parse.rs', unit: 'semver', printersIn: 'gdb18' },
    native: () => cargoBuild('O0'),
    wasm: (opt) => cargoBuild(opt, 'wasm32-unknown-unknown'),
  },
};

/** Seeds whose programs end soon, and run a good share of their lines. */
export const THIRD_PARTY_NAMES = [...Object.keys(PROGRAMS), 'csmith-3', 'csmith-7', 'csmith-10'];

/** Any `csmith-SEED` will do. */
export function thirdParty(name) {
  const seed = /^csmith-(\d+)$/.exec(name)?.[1];
  if (!seed && !PROGRAMS[name]) throw new Error(`${name} is not one of the programs`);
  return seed ? csmith(seed) : { name, ...PROGRAMS[name] };
}
