// The process that `redwarf debug` starts: node main.js REQUEST.json [guest arguments]
import { readFileSync, writeSync } from 'node:fs';
import { WASI } from 'node:wasi';
import { isMainThread, Worker, workerData } from 'node:worker_threads';
import { bind } from '../../../jit/native.js';
import { InputError } from '../../../read/errors.js';
import { selectModule } from '../../../read/wasm/component.js';
import { EnvironmentError } from '../../../system/errors.js';
import { fileResolver } from '../../../system/file-resolver.js';
import type { LaunchRequest } from '../../engine.js';
import { compileDebuggable, instantiateDebuggable } from '../compile.js';
import { layout } from '../layout.js';
import { configureV8 } from '../v8.js';
import { ADDED, callIfExported, hostEdits, runProgram } from './entry.js';
import { Linker, MissingImport } from './imports.js';

/** What the threads of a wasi-threads program have in common. */
interface Program {
  compiled: WebAssembly.Module;
  memories: WebAssembly.Memory[];
  lastThreadId: Int32Array;
}

/** As a shell reports a native program that aborted. */
const TRAP_EXIT_CODE = 134;
const SPAWN_IMPORT = 'thread-spawn';
const THREAD_STACK_MB = 8;
const EXPECTED_ERRORS = [InputError, EnvironmentError, MissingImport, WebAssembly.LinkError, WebAssembly.CompileError];

/** Unlike `process.exit`, it ends every thread from any thread, even while the main one waits in the guest. */
const exit = bind('void _exit(int)');

const [requestPath, ...guestArguments] = process.argv.slice(2);
const request: LaunchRequest = JSON.parse(readFileSync(requestPath, 'utf8'));
const module = selectModule(readFileSync(request.modulePath), request.options.module);
const args = [request.modulePath, ...guestArguments];

const say = (message: string): unknown => writeSync(2, `redwarf: ${message}\n`);

function compile(): Program {
  // With no stack checks markers are cheap, and endless recursion ends in SIGSEGV, as it does natively.
  configureV8(layout && ['--no-wasm-stack-checks', '--stack-size=7000', ...layout.featureFlags]);
  const { compiled, notes } = compileDebuggable(module, {
    options: { ...request.options, resolve: fileResolver(request.search ?? { modulePath: request.modulePath }) },
    manyInstances: module.imports.some(({ name }) => name === SPAWN_IMPORT),
    edits: hostEdits(module),
    construct: (bytes) => new WebAssembly.Module(bytes),
  });
  notes.forEach(say);
  return { compiled, memories: [], lastThreadId: new Int32Array(new SharedArrayBuffer(4)) };
}

function spawnThread(program: Program, argument: number): number {
  const id = Atomics.add(program.lastThreadId, 0, 1) + 1;
  const options = { argv: process.argv.slice(2), resourceLimits: { stackSizeMb: THREAD_STACK_MB } };
  new Worker(new URL(import.meta.url), { ...options, workerData: { program, id, argument } });
  return id;
}

function instantiate(program: Program): WebAssembly.Exports {
  const preopens = Object.fromEntries(request.dirs.map(({ host, guest }) => [guest, host]));
  const wasi = new WASI({ version: 'preview1', args, env: { ...process.env, ...request.env }, preopens });
  const functions = {
    wasi_snapshot_preview1: { ...wasi.wasiImport, proc_exit: exit },
    wasi: { [SPAWN_IMPORT]: (argument: number) => spawnThread(program, argument) },
  };
  const linker = new Linker(module, functions, program.memories);
  const { result: instance, adopt } = instantiateDebuggable(
    program.compiled,
    () => new WebAssembly.Instance(program.compiled, linker.imports as WebAssembly.Imports),
  );
  adopt(instance);
  const { exports } = instance;
  if (exports[ADDED.memory]) wasi.initialize({ exports: { memory: exports[ADDED.memory] } });
  callIfExported(exports, ADDED.start);
  linker.relocate(exports);
  return exports;
}

try {
  if (isMainThread) exit(runProgram(module, instantiate(compile()), args));
  else callIfExported(instantiate(workerData.program), 'wasi_thread_start', workerData.id, workerData.argument);
} catch (error) {
  const trapped = error instanceof WebAssembly.RuntimeError || error instanceof WebAssembly.Exception;
  if (error instanceof WebAssembly.Exception) say('the program threw an exception that it did not catch');
  else if (trapped) say(`the program trapped: ${(error as Error).message}`);
  else if (EXPECTED_ERRORS.some((type) => error instanceof type))
    say(`${request.modulePath}: ${(error as Error).message}`);
  else say(String((error as Error).stack));
  exit(trapped ? TRAP_EXIT_CODE : 1);
}
