// Programs as each toolchain makes them.
import { join } from 'node:path';
import { compileEmscripten } from '../support/emscripten.js';
import { toolsFolder } from '../support/index.js';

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

/** With these, clang links a `wasi:cli` component, as it does for `wasm32-wasip2`. */
export const componentLinkFlags = () => [
  `-fuse-ld=${join(toolsFolder, 'rust/lib/rustlib/x86_64-unknown-linux-gnu/bin/wasm-component-ld')}`,
];
