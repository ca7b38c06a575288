// Where the tests find the programs that `npm run setup` installs.
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';

/** Holds one folder per conda environment or Python venv. It lies outside the checkout, so a fresh clone is warm. */
export const toolsFolder =
  process.env.REDWARF_TOOLS ?? join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'redwarf', 'tools');

const VERSIONED_BY_DEBIAN = /^(clang|clang\+\+|lldb(-.+)?|llvm-.+|llc|opt|wasm-ld|ld\.lld|obj2yaml|yaml2obj)(?<!-19)$/;

const IN_TOOLS_FOLDER = {
  bun: 'bun/bun',
  deno: 'deno/deno',
  gdb18: 'gdb18/gdb',
  lldb21: 'lldb21/lldb',
  node22: 'node22/node',
  node24: 'node24/node',
  node26: 'node26/node',
  rustc: 'rust/rustc',
  wasmer: 'wasmer/wasmer',
  wasmtime: 'wasmtime-cli/wasmtime',
  wazero: 'wazero/wazero',
  zig: 'zig/zig',
};

/**
 * The absolute path of a program. A missing one throws, so that no test skips.
 *
 * - `tool('gdb')`, `tool('wasm2c')`: from PATH. LLVM's programs get Debian's suffix: `tool('clang')` is `clang-19`.
 * - `tool('wabt/wasm2c')`: a program of an environment in the tools folder. `tool('gdb18')` is `tool('gdb18/gdb')`.
 */
export function tool(name) {
  const found = candidates(IN_TOOLS_FOLDER[name] ?? name).find((path) => existsSync(path));
  if (!found) throw new Error(`${name} is not installed. Run "npm run setup", or "npm run setup -- --all".`);
  return found;
}

/** `PATH`, with the command of an engine that is installed in the tools folder. */
export function pathWithEngine(engine) {
  if (!/^(wasmtime|wasmer|wazero|deno|bun)$/.test(engine)) return process.env.PATH;
  return dirname(tool(engine)) + delimiter + process.env.PATH;
}

function candidates(name) {
  const [environment, program] = name.split('/');
  if (program) return [join(toolsFolder, environment, 'bin', program)];
  const file = VERSIONED_BY_DEBIAN.test(name) ? `${name}-19` : name;
  // npm puts its own builds of wabt's and Binaryen's programs first.
  const folders = process.env.PATH.split(delimiter).filter((folder) => !folder.endsWith('node_modules/.bin'));
  return folders.map((folder) => join(folder, file));
}
