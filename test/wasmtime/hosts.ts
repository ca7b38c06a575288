// The ways in which the tests have Wasmtime compile and run.
import { readFileSync } from 'node:fs';
import { parse } from 'node:path';
import { cached, fixture, output, tool } from '../support/index.js';

const HOST_SCRIPT = fixture('wasmtime/host.py');

const PROPOSALS = ['threads', 'multi-memory', 'memory64', 'exceptions'].map((name) => `--enable-${name}`);

const PYTHON_FLAGS = {
  plain: [],
  winch: ['--winch'],
  'debug-info': ['--debug-info', '--unoptimized'],
  'optimized debug-info': ['--debug-info'],
};

const CLI_FLAGS = {
  plain: [],
  winch: ['-C', 'compiler=winch'],
  'debug-info': ['-D', 'debug-info', '-O', 'opt-level=0'],
  'optimized debug-info': ['-D', 'debug-info'],
  'guest-debug': ['-D', 'guest-debug', '-O', 'opt-level=0'],
  'optimized guest-debug': ['-D', 'guest-debug'],
};

function compiled(modulePath, [program, ...args], outputFlag) {
  const key = [program, args, readFileSync(modulePath), readFileSync(HOST_SCRIPT)];
  return cached(`${parse(modulePath).name}.cwasm`, key, (path) => output(program, [...args, outputFlag, path]));
}

/** The makers' Python package, in a virtual environment. `route` says how it compiles. */
export function python(version, route, more = []) {
  const start = [tool(`wasmtime-${version}/python`), HOST_SCRIPT, ...PYTHON_FLAGS[route], ...more];
  return {
    name: `Wasmtime ${version}, ${route}`,
    route,
    compile: (modulePath) => compiled(modulePath, [...start, modulePath], '--output'),
    commandLine: (artifact, { preload, invoke } = {}) => [
      ...[...start, artifact],
      ...(preload ? ['--preload', preload] : []),
      ...(invoke ? ['--invoke', ...invoke] : []),
    ],
  };
}

/** The `wasmtime` command. */
export function cli(route, more = [], program = tool('wasmtime')) {
  const flags = [...CLI_FLAGS[route], ...more];
  return {
    name: `${program}, ${route}`,
    route,
    hasOperands: route.endsWith('guest-debug'),
    compile: (modulePath) => compiled(modulePath, [program, 'compile', ...flags, modulePath], '-o'),
    commandLine: (artifact, { preload, invoke: [name, ...args] = [] } = {}) => [
      ...[program, 'run', '--allow-precompiled', ...flags],
      ...(preload ? ['--preload', `env=${preload}`] : []),
      ...(name ? ['--invoke', name] : []),
      ...[artifact, ...args],
    ],
  };
}

export function assemble(name) {
  const source = fixture(`wasmtime/${name}.wat`);
  return cached(`${name}.wasm`, [PROPOSALS, readFileSync(source)], (path) =>
    output('wabt/wat2wasm', [...PROPOSALS, '--debug-names', source, '-o', path]),
  );
}

/** Compiles the module in the way that the host's route needs: simulated DWARF comes only without the module's own. */
export function compileFor(host, modulePath) {
  if (!host.route.endsWith('debug-info')) return host.compile(modulePath);
  const stripped = cached(parse(modulePath).base, ['stripped', readFileSync(modulePath)], (path) =>
    output('llvm-objcopy', ['--strip-debug', modulePath, path]),
  );
  return host.compile(stripped);
}
