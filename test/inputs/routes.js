// Runs a module that imports nothing under GDB, by way of each command. All give what was printed, ours included.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { deriveMap } from '../../dist/src/attach.js';
import { cached, commandFile, fixture, gdb, output, redwarf, tempFolder, tool } from '../support/index.js';

const WABT = dirname(dirname(tool('wabt/wasm2c')));
const FEATURES = [
  '--enable-memory64',
  '--enable-multi-memory',
  '--enable-threads',
  '--enable-tail-call',
  '--enable-exceptions',
];
const C_FLAGS = ['-w', '-no-pie', `-I${WABT}/include`];

function runtime() {
  const folder = join(WABT, 'share/wabt/wasm2c');
  const sources = readdirSync(folder).flatMap((name) => (name.endsWith('.c') ? join(folder, name) : []));
  return cached('runtime.o', [WABT, C_FLAGS], (path) => output('gcc', [...C_FLAGS, '-r', ...sources, '-o', path]));
}

function binaryOf(module) {
  if (!module.endsWith('.wat')) return module;
  return cached('text.wasm', [readFileSync(module)], (path) =>
    output('wabt/wat2wasm', [...FEATURES, '--debug-names', module, '-o', path]),
  );
}

const programs = new Map();

/** The native program that wasm2c and GCC make of a module. */
function compiled(module) {
  if (programs.has(module)) return programs.get(module);
  const cwd = tempFolder();
  output('wabt/wasm2c', [...FEATURES, binaryOf(module), '-n', 'guest', '-o', 'guest.c'], { cwd });
  output('gcc', [...C_FLAGS, '-g', '-I.', 'guest.c', fixture('inputs/host.c'), runtime(), '-lm'], { cwd });
  return programs.set(module, join(cwd, 'a.out')).get(module);
}

function succeeding(args) {
  const { status, stdout, stderr } = redwarf(args);
  if (status !== 0) throw new Error(`redwarf ${args.join(' ')}\n${stdout}${stderr}`);
  return stdout + stderr;
}

function inGdb(commands, program) {
  const { stdout, stderr } = gdb(commands, [program]);
  return stdout + stderr;
}

/** The route through `transform`, with a map that `edit` may change. */
export function transformRoute(edit) {
  return async (module, commands, flags = []) => {
    const program = compiled(module);
    const [map, elf, stripped] = ['map.json', 'out.elf', 'stripped'].map((name) => join(dirname(program), name));
    const derived = await deriveMap(readFileSync(binaryOf(module)), readFileSync(program));
    writeFileSync(map, JSON.stringify(edit(derived.map)));
    output('strip', [program, '-o', stripped]);
    const summary = succeeding(['transform', module, '--map', map, '-o', elf, ...flags]);
    return summary + inGdb([`add-symbol-file ${elf}`, ...commands], stripped);
  };
}

export const ROUTES = {
  transform: transformRoute((map) => map),
  async attach(module, commands, flags = []) {
    const program = compiled(module);
    return succeeding(['attach', module, program, '-o', `${program}.2`, ...flags]) + inGdb(commands, `${program}.2`);
  },
  async debug(module, commands, flags = []) {
    const { stdout, stderr } = redwarf(['debug', module, '--batch', commandFile(commands), ...flags]);
    return stdout + stderr;
  },
};

export const routes = Object.entries(ROUTES);

/** Commands, split at `; ` and line breaks. */
export const script = (text) => text.split(/; |\n +/);

/** The values that GDB's `print` gave, in order. */
export { printed } from '../engines/node/support.js';

/** `function file:line` for each frame of each backtrace. */
export const frames = (text) =>
  Array.from(
    text.matchAll(/^#\d+ +(?:0x\w+ in )?(\S+) \(.* at (?:.*\/)?(.*)$/gm),
    ([, name, place]) => `${name} ${place}`,
  );
