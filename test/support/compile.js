// Builds C, C++, Rust and Zig fixtures, with debug information, into `.cache/`.
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, parse } from 'node:path';
import { cached } from './cache.js';
import { cacheFolder, fixture, root } from './files.js';
import { output } from './run.js';
import { tool } from './tools.js';

/**
 * @typedef {object} BuildOptions
 * @property {string} [opt] `O0` (the default), `O1`, `O2` or `Os`.
 * @property {string[]} [flags] More compiler flags.
 * @property {string[]} [linkFlags] More flags for clang's link step.
 * @property {string} [target] Another target than `wasm32-wasi` (Rust: `wasm32-unknown-unknown`) or the host.
 * @property {string} [prefix] What stands for the checkout's path in the DWARF of C, C++ and Rust.
 */

/**
 * Compiles one source or a list of them (absolute, or under `fixtures/`) and returns the module's path.
 * Rust has no WASI here: its module is a `cdylib`, and a command when it exports `_start`.
 * @param {BuildOptions} [options]
 */
export const compileWasm = (sources, options = {}) => compile(sources, { ...options, wasm: true });

/**
 * The same for a native executable, with libc++ and signed `char` as in Wasm.
 * @param {BuildOptions} [options]
 */
export const compileNative = (sources, options = {}) => compile(sources, { ...options, wasm: false });

function compile(sources, options) {
  const paths = [sources].flat().map(fixture);
  const { name, ext } = parse(paths[0]);
  const build = { opt: 'O0', flags: [], linkFlags: [], ...options };
  const recipe = { '.rs': rust, '.zig': zig }[ext] ?? clang;
  const file = options.wasm ? `${name}.wasm` : name;
  const commands = recipe(paths, file, build);
  const inputs = [...paths, ...headersBeside(paths[0])].map((path) => readFileSync(path));
  return cached(file, [commands, ...inputs], (_, cwd) => {
    for (const [program, ...args] of commands) output(program, args, { cwd, timeout: 900_000 });
  });
}

function headersBeside(source) {
  const names = readdirSync(dirname(source)).filter((name) => /\.(h|hpp|inc|def)$/.test(name));
  return names.map((name) => join(dirname(source), name));
}

const isCxx = (path) => /\.(cc|cpp)$/.test(path);

// With -O, clang's link step would run wasm-opt, so only the compile step gets it.
function clang(paths, file, { wasm, opt, flags, linkFlags, prefix, target = wasm ? 'wasm32-wasi' : undefined }) {
  const driver = (cxx) => [tool(cxx ? 'clang++' : 'clang'), ...(target ? [`--target=${target}`] : [])];
  const library = wasm ? [] : ['-stdlib=libc++'];
  const common = ['-g', `-${opt}`, '-fsigned-char', '-fdebug-compilation-dir=.'];
  if (prefix) common.push(`-ffile-prefix-map=${root}=${prefix}`);
  const objects = paths.map((path) => `${parse(path).name}.o`);
  const compiles = paths.map((path, index) => {
    const language = isCxx(path) ? ['-std=c++20', '-fno-exceptions', ...library] : [];
    return [...driver(isCxx(path)), ...common, ...language, ...flags, '-c', path, '-o', objects[index]];
  });
  const cxx = paths.some(isCxx);
  const math = linkFlags.includes('-nostdlib') ? [] : ['-lm'];
  return [...compiles, [...driver(cxx), ...(cxx ? library : []), ...objects, ...math, ...linkFlags, '-o', file]];
}

function rust([path], file, { wasm, opt, flags, prefix, target = wasm ? 'wasm32-unknown-unknown' : undefined }) {
  const args = ['--edition=2021', '-g', `-Copt-level=${opt.slice(1)}`, '-Cpanic=abort'];
  if (target) args.push(`--target=${target}`);
  args.push(wasm ? '--crate-type=cdylib' : '-Clinker=cc');
  if (prefix) args.push(`--remap-path-prefix=${root}=${prefix}`);
  return [[tool('rustc'), ...args, ...flags, path, '-o', file]];
}

function zig([path], file, { wasm, opt, flags, target = wasm ? 'wasm32-wasi' : 'native-linux-none' }) {
  const mode = { O0: 'Debug', Os: 'ReleaseSmall' }[opt] ?? 'ReleaseFast';
  const caches = ['--cache-dir', 'zig-cache', '--global-cache-dir', join(cacheFolder, 'zig')];
  const args = ['-O', mode, '-fllvm', '-fno-strip', '-target', target, ...caches, ...flags];
  return [[tool('zig'), 'build-exe', ...args, path, `-femit-bin=${file}`]];
}
