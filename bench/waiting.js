// What a person waits for: the first breakpoint beside a native build's, and an application's largest module.
import { readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { fixture, output, root, tempFolder } from '../test/support/index.js';
import { sqliteNative, sqliteSources, sqliteWasm, sqliteWasmFlags } from '../test/support/sqlite.js';
import { emptyCache, sessions } from './launches.js';
import { MODULES, medians, ROUNDS, timed } from './measure.js';
import { MEMORY_LIMIT, VERIFY } from './transform.js';

const NATIVE = 'the native build';
const RUBY_ROUNDS = Math.min(ROUNDS, 3);
const COMPILE = "WebAssembly.compile(require('node:fs').readFileSync(process.argv[1]))";

/** Each call adds a function and a string to the small file, which moves all of SQLite's code and data, and links. */
function sqliteEditor() {
  const folder = tempFolder();
  const [source, module] = [join(folder, 'queries.c'), join(folder, 'queries.wasm')];
  const { flags, linkFlags } = sqliteWasmFlags;
  const library = join(dirname(sqliteWasm()), 'sqlite3.o');
  let text = readFileSync(fixture(sqliteSources[0]), 'utf8');
  let edits = 0;
  return () => {
    const name = `edit${edits++}`;
    text += `__attribute__((export_name("${name}"))) int ${name}(void) { return puts("${name} was here"); }\n`;
    writeFileSync(source, text);
    output('clang', ['--target=wasm32-wasi', '-g', ...flags, source, library, ...linkFlags, '-o', module]);
    return module;
  };
}

function launchRows() {
  const { native, ours, wasmtime } = sessions(['break openDatabase', 'run'], /Breakpoint 1, openDatabase .*sqlite3\.c/);
  const [program, module, edit] = [sqliteNative(), sqliteWasm(), sqliteEditor()];
  const [unchanged, editing] = [{ env: emptyCache() }, { env: emptyCache() }];
  const portable = (options) => ours(module, { ...options, flags: ['--engine', 'portable'] });
  ours(module, unchanged);
  portable(unchanged);
  ours(edit(), editing);
  const times = medians({
    native: () => native(program),
    wasmtime: () => wasmtime(module),
    cold: () => ours(module, { env: emptyCache() }),
    again: () => ours(module, unchanged),
    edited: () => ours(edit(), editing),
    portableCold: () => portable({ env: emptyCache() }),
    portableAgain: () => portable(unchanged),
  });
  const row = (work, { seconds }, target, beside = NATIVE, peer = times.native) => {
    return { work, module: 'SQLite, -O0', beside, ours: seconds, peer: peer.seconds, unit: 's', target };
  };
  return [
    row('First breakpoint, empty cache', times.cold, 4),
    row('First breakpoint, empty cache', times.cold, 1, 'GDB on `wasmtime -D debug-info`', times.wasmtime),
    row('First breakpoint, again', times.again, 2),
    row('First breakpoint, after an edit', times.edited, 3),
    row('First breakpoint, portable, empty cache', times.portableCold),
    row('First breakpoint, portable, again', times.portableAgain),
  ];
}

function applicationRows() {
  const register = ['--import', pathToFileURL(`${root}/dist/src/register.js`).href];
  const load = (env) => timed(process.execPath, [...register, '-e', COMPILE, MODULES.Ruby], { env });
  let cache;
  const { verify, cold, again } = medians(
    {
      verify: () => timed('llvm-dwarfdump', ['--verify', MODULES.Ruby], { mayFail: true }),
      cold() {
        cache = emptyCache();
        return load(cache);
      },
      again: () => load(cache),
    },
    RUBY_ROUNDS,
  );
  return Object.entries({ 'empty cache': cold, again }).flatMap(([state, { seconds, megabytes }]) => {
    const [work, module] = [`Module ready in an application, ${state}`, 'Ruby'];
    return [
      { work, module, beside: VERIFY, ours: seconds, peer: verify.seconds, unit: 's', target: 3 },
      { work, module, beside: 'the limit', ours: megabytes, peer: MEMORY_LIMIT, unit: 'MB', target: 1 },
    ];
  });
}

export async function measure() {
  return [launchRows, applicationRows].flatMap((rows) => rows());
}
