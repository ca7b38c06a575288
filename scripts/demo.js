// `npm run demo`: installs what is missing, compiles `examples/list.c` to Wasm, and runs the README's GDB session on it.
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { execute, installDebianPackages } from './install.js';

const MODULE = '.cache/list.wasm';
const SCRIPT = '.cache/list.gdb';
const CLI = 'dist/src/cli/main.js';
const COMMANDS = [
  'break list.c:19 if at->score == 5',
  'run',
  'print *at',
  'print at->next->name',
  'set var at->next->score = 100',
  'finish',
];

installDebianPackages(['clang-19', 'gdb', 'libclang-rt-19-dev-wasm32', 'lld-19', 'wasi-libc']);
if (!existsSync('node_modules/typescript') || !existsSync(CLI)) execute('npm', 'ci');
mkdirSync('.cache', { recursive: true });
execute('clang-19', '--target=wasm32-wasi', '-g', 'examples/list.c', '-o', MODULE);
writeFileSync(SCRIPT, COMMANDS.map((command) => `echo (gdb) ${command}\\n\n${command}\n`).join(''));
execute(process.execPath, CLI, 'debug', MODULE, '--batch', SCRIPT);
console.error(`\nFor a prompt of your own: node ${CLI} debug ${MODULE}`);
