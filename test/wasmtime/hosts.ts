// The ways in which the tests have Wasmtime compile and run.
import { readFileSync } from 'node:fs';
import { dirname, join, parse } from 'node:path';
import { cached, fixture, gdb, lldb, output, tempFolder, tool, toolsFolder } from '../support/index.js';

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

/** The artifact's path comes last on the command line. */
function compiled(modulePath, [program, ...args]) {
  const key = [program, args, readFileSync(modulePath), readFileSync(HOST_SCRIPT)];
  return cached(`${parse(modulePath).name}.cwasm`, key, (path) => output(program, [...args, path]));
}

/** Adds `gdb` and `lldb`, which run an artifact under that debugger. `commands` start the program with `run`. */
function withDebuggers(host) {
  return {
    ...host,
    gdb: (artifact, commands, start?) => gdb(commands, host.commandLine(artifact, start)),
    lldb: (artifact, commands, start?) => lldb(commands, host.commandLine(artifact, start)),
  };
}

/** The makers' Python package, in a virtual environment. `route` says how it compiles. */
export function python(version, route, more = [], program = tool(`wasmtime-${version}/python`)) {
  const start = [program, HOST_SCRIPT, ...PYTHON_FLAGS[route], ...more];
  return withDebuggers({
    name: `Wasmtime ${version}, ${route}`,
    route,
    compile: (modulePath) => compiled(modulePath, [...start, modulePath, '--output']),
    commandLine: (artifact, { preload, invoke } = {}) => [
      ...[...start, artifact],
      ...(preload ? ['--preload', preload] : []),
      ...(invoke ? ['--invoke', ...invoke] : []),
    ],
  });
}

const AARCH64_SYSROOT = '/usr/aarch64-linux-gnu';

/** The library from the makers' AArch64 package, under qemu-user. */
export function aarch64(route) {
  const library = join(toolsFolder, 'wasmtime-aarch64/site/wasmtime/linux-aarch64/_libwasmtime.so');
  const source = fixture('wasmtime/host.c');
  const program = cached('host-aarch64', [library, readFileSync(source)], (path) =>
    output('aarch64-linux-gnu-gcc', [source, library, '-o', path]),
  );
  const qemu = [tool('qemu-aarch64'), '-L', AARCH64_SYSROOT];
  return {
    name: `AArch64, ${route}`,
    route,
    compile: (modulePath) => compiled(modulePath, [...qemu, program, route, modulePath]),
    gdb(artifact, commands) {
      const socket = join(tempFolder(), 'socket');
      const start = [...qemu, '-g', socket, program, route, artifact].map((word) => `'${word}'`).join(' ');
      const connect = [
        `set sysroot ${AARCH64_SYSROOT}`,
        `set solib-search-path ${dirname(library)}`,
        // The socket's file appears an instant before qemu listens on it, and only then does the kernel flag it.
        `shell ${start} & while kill -0 $! && ! grep -q ' 00010000 .*${socket}' /proc/net/unix; do sleep 0.05; done`,
        `target remote ${socket}`,
      ];
      const resumed = commands.map((command) => (command === 'run' ? 'continue' : command));
      return gdb([...connect, ...resumed], [program], { debugger: 'gdb-multiarch' });
    },
  };
}

/** The `wasmtime` command. */
export function cli(route, more = [], program = tool('wasmtime')) {
  const flags = [...CLI_FLAGS[route], ...more];
  return withDebuggers({
    name: `wasmtime, ${route}`,
    route,
    hasOperands: route.endsWith('guest-debug'),
    compile: (modulePath) => compiled(modulePath, [program, 'compile', ...flags, modulePath, '-o']),
    commandLine: (artifact, { preload, invoke: [name, ...args] = [] } = {}) => [
      ...[program, 'run', '--allow-precompiled', ...flags],
      ...(preload ? ['--preload', `env=${preload}`] : []),
      ...(name ? ['--invoke', name] : []),
      ...[artifact, ...args],
    ],
  });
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
