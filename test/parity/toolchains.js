// The same programs, as other toolchains build them. Each gives the file that `redwarf debug` is started on.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, extname, join } from 'node:path';
import { compileEmscripten } from '../support/emscripten.js';
import { cached, compileWasm, fixture } from '../support/index.js';
import { bindgenPackage, componentLinkFlags } from '../toolchains/builds.js';
import { directive, programName, wasmBuild } from './programs.js';

function emscripten(path, opt) {
  const language = extname(path) === '.cpp' ? ['-std=c++20', '-fstandalone-debug'] : [];
  const flags = directive(path, 'wasm-flags').filter((flag) => flag !== '-fPIC');
  return compileEmscripten(path, ['-g', `-${opt}`, '-fsigned-char', ...language, ...flags]);
}

/** A crate around the program, which exports its entry point to JavaScript. */
function bindgen(path) {
  const name = programName(path);
  const files = {
    'Cargo.toml': readFileSync(fixture('toolchains/scales/Cargo.toml'), 'utf8').replace('scales', name),
    'src/lib.rs': `include!(${JSON.stringify(path)});\n#[wasm_bindgen::prelude::wasm_bindgen]\npub fn run() { _start() }\n`,
    'run.cjs': `require('./${name}.js').run();\n`,
  };
  const project = cached(name, [files], (folder) => {
    for (const [file, text] of Object.entries(files)) {
      mkdirSync(dirname(join(folder, file)), { recursive: true });
      writeFileSync(join(folder, file), text);
    }
  });
  return bindgenPackage(project, 'run.cjs', [readFileSync(path)]);
}

export const TOOLCHAINS = {
  emscripten: { extensions: ['.c', '.cpp'], build: emscripten },
  'wasm-bindgen': { extensions: ['.rs'], build: bindgen },
  component: { extensions: ['.c', '.cpp'], build: (path, opt) => wasmBuild(path, opt, componentLinkFlags()) },
};

/** For a program that we did not write. As its lone module, it has no exceptions. */
const OTHERS = {
  emscripten: ({ source, flags }) => {
    const language = extname(source) === '.cpp' ? ['-std=c++20', '-fno-exceptions'] : [];
    return compileEmscripten(source, ['-g', '-fsigned-char', '-idirafter/usr/include', ...language, ...flags]);
  },
  component: ({ source, flags }) => compileWasm(source, { flags, linkFlags: componentLinkFlags() }),
};

/** A program with linker flags of its own is tied to `wasm-ld`. */
export const canBuild = (toolchain, { path, clang }) =>
  clang
    ? toolchain in OTHERS
    : Boolean(path) &&
      TOOLCHAINS[toolchain].extensions.includes(extname(path)) &&
      directive(path, 'wasm-link').length === 0;

/** Gives nothing unless the options name a `toolchain`. */
export const toolchainBuild = ({ path, clang }, { toolchain, opt }) =>
  toolchain && (clang ? OTHERS[toolchain](clang) : TOOLCHAINS[toolchain].build(path, opt));
