// Whether a program gives the same output, files and exit code under `redwarf debug` as its native build does.
import { createHash } from 'node:crypto';
import { lstatSync, mkdirSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { cliPath, commandFile, pathWithEngine, run, tempFolder } from '../support/index.js';
import { PROGRAMS } from './programs.js';

/** GDB keeps its own words off the program's streams, and exits as a shell would report the program's end. */
const SCRIPT = [
  ...['set logging file ../debugger', 'set logging redirect on', 'set logging enabled on'],
  ...['handle SIGPIPE nostop noprint pass', 'run'],
  ...['if $_isvoid($_exitcode)', 'quit 128 + $_exitsignal', 'else', 'quit $_exitcode', 'end'],
];
/** The engines with a WASI of their own, and how each runs a module without us. */
const PLAIN = {
  wasmtime: (module) => ['--dir', '.', '-S', 'inherit-env', module],
  wasmer: (module) => ['--volume=.:.', '--forward-host-env', module, '--'],
  wazero: (module) => ['--mount=.:.', '--env-inherit', module],
};
/** Runs the rest of a command line, and notes how it ended even inside a pipeline. */
const RECORDER = ['sh', '-c', '"$@"; echo $? > ../status', 'sh'];

/** Names are read as bytes, since they need not be UTF-8. */
function filesBelow(folder, prefix = '') {
  return readdirSync(Buffer.from(folder, 'latin1'), 'latin1').flatMap((name) => {
    const path = Buffer.from(`${folder}/${name}`, 'latin1');
    const status = lstatSync(path);
    if (status.isDirectory()) return [`${prefix}${name}/`, ...filesBelow(`${folder}/${name}`, `${prefix}${name}/`)];
    const contents = status.isFile() ? createHash('sha1').update(readFileSync(path)).digest('hex') : readlinkSync(path);
    return [`${prefix}${name}: ${status.size} bytes, ${contents}`];
  });
}

/** All that can be seen of a run, in lines. */
function observe(commandLine, { shell = '"$@"' }, env) {
  const cwd = join(tempFolder(), 'folder');
  mkdirSync(cwd);
  const options = { cwd, env, encoding: 'latin1', stdio: ['ignore', 'pipe', 'pipe'], timeout: 900_000 };
  const { stdout, stderr } = run('sh', ['-c', shell, 'sh', ...RECORDER, ...commandLine], options);
  return {
    output: stdout.split('\n'),
    errors: stderr.split('\n').filter((line) => !line.startsWith('redwarf: ')),
    files: filesBelow(cwd),
    'exit code': [readFileSync(join(cwd, '../status'), 'utf8').trim()],
  };
}

function differences(native, ours) {
  return Object.keys(native).flatMap((part) => {
    const length = Math.max(native[part].length, ours[part].length);
    const pairs = Array.from({ length }, (_, at) => [native[part][at], ours[part][at]]).filter(([a, b]) => a !== b);
    return pairs.slice(0, 8).map(([a, b]) => `${part}: ${JSON.stringify(a)} natively, ${JSON.stringify(b)} here`);
  });
}

/**
 * Gives `{ program, equal, difference }` for each program that the engine has the means for.
 * `node` runs redwarf, and so is the Node engine. `only` names some programs, and `wasmtime` is that command's path.
 */
export function judgeBehaviour({ engine, node = process.execPath, only = Object.keys(PROGRAMS), wasmtime }) {
  const PATH = wasmtime ? dirname(wasmtime) + delimiter + process.env.PATH : pathWithEngine(engine);
  const debug = ['--engine', engine, '--batch', commandFile(SCRIPT), '--dir', '.'];
  return only
    .filter((name) => (PROGRAMS[name].engines?.includes(engine) ?? true) && PROGRAMS[name].hangsOn !== engine)
    .map((name) => {
      const program = PROGRAMS[name];
      const { args = [], env = {} } = program;
      const settings = Object.entries(env).map((pair) => pair.join('='));
      const native = observe(['env', ...settings, program.native(), ...args], program);
      const flags = [...debug, ...settings.flatMap((setting) => ['--env', setting])];
      const ours = observe([node, cliPath, 'debug', program.wasm(), ...flags, '--', ...args], program, { PATH });
      const found = differences(native, ours);
      const difference = found.join('\n') || undefined;
      if (!PLAIN[engine] || !difference) return { program: name, equal: !difference, difference };
      // Its WASI is its own, so what counts is that we change nothing.
      const own = ['env', ...settings, engine, 'run', ...PLAIN[engine](program.wasm()), ...args];
      return {
        program: name,
        equal: false,
        difference,
        asWithoutUs: differences(observe(own, program, { PATH }), ours).length === 0,
      };
    });
}
