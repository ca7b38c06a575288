// Programs as each toolchain makes them.
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { compileEmscripten } from '../support/emscripten.js';
import { cached, cacheFolder, fixture, output, tool, toolsFolder } from '../support/index.js';

/** Emscripten would build libc++ for each mode of exceptions, which takes minutes. */
const WITHOUT_LIBCXX = [
  '-nodefaultlibs',
  '-lc',
  '-lc++abi',
  '-lcompiler_rt',
  '-ldlmalloc-debug',
  '-lstubs',
  '-lnoexit',
];

export const EXCEPTION_MODES = {
  JavaScript: ['-fexceptions'],
  Wasm: ['-fwasm-exceptions', '-lunwind'],
};

export const tickets = (mode) =>
  compileEmscripten('toolchains/tickets.cpp', ['-g', ...EXCEPTION_MODES[mode], ...WITHOUT_LIBCXX]);

export const crew = () =>
  compileEmscripten('toolchains/crew.c', [
    '-g',
    '-pthread',
    '-sPTHREAD_POOL_SIZE=2',
    '-sEXIT_RUNTIME',
    '-nodefaultlibs',
    '-lc',
    '-lcompiler_rt',
    '-lmalloc',
    '-lstubs',
  ]);

/** With these, clang links a `wasi:cli` component, as it does for `wasm32-wasip2`. */
export const componentLinkFlags = () => [
  `-fuse-ld=${join(toolsFolder, 'rust/lib/rustlib/x86_64-unknown-linux-gnu/bin/wasm-component-ld')}`,
];

/** `file:line` of the line that ends in the comment `mark`. */
export function marked(source, mark) {
  const lines = readFileSync(fixture(`toolchains/${source}`), 'utf8').split('\n');
  return `${source.split('/').at(-1)}:${lines.findIndex((line) => line.endsWith(`// ${mark}`)) + 1}`;
}

/** Builds the crate in the folder `project` into a package for Node. Gives the path of the crate's `script`, beside it. */
export function bindgenPackage(project, script, key = []) {
  const name = basename(project);
  const inputs = ['Cargo.toml', 'src/lib.rs', script].map((file) => readFileSync(join(project, file)));
  return cached(script, [project, ...inputs, ...key], (path, folder) => {
    const target = join(cacheFolder, 'wasm-bindgen-target');
    const build = ['build', '--quiet', '--target=wasm32-unknown-unknown', `--target-dir=${target}`];
    const env = { RUSTC: tool('rustc'), CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER: 'cc' };
    output(tool('rust/cargo'), build, { cwd: project, env, timeout: 900_000 });
    const module = join(target, `wasm32-unknown-unknown/debug/${name}.wasm`);
    const flags = ['--keep-debug', '--target=nodejs', `--out-dir=${folder}`];
    output('wasm-bindgen/wasm-bindgen', [...flags, module], { timeout: 900_000 });
    writeFileSync(join(folder, 'package.json'), '{}');
    cpSync(join(project, script), path);
  });
}

/** A main module that is linked with two side modules. */
export function till() {
  const sides = ['plugin', 'rounding'].map((name) => {
    const path = compileEmscripten(`toolchains/${name}.c`, ['-g', '-sSIDE_MODULE', '--oformat=wasm']);
    return cached(`${name}.wasm`, [path], (target) => cpSync(path, target));
  });
  const main = compileEmscripten('toolchains/till.c', ['-g', '-sMAIN_MODULE=2', ...sides]);
  for (const side of sides) cpSync(side, join(dirname(main), basename(side)));
  return main;
}
