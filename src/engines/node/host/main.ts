// The process that `redwarf debug` starts: node main.js REQUEST.json [guest arguments]
import { existsSync, readFileSync, writeSync } from 'node:fs';
import { isMainThread, Worker, workerData } from 'node:worker_threads';
import type { Listing } from '../../../../transform/options.js';
import { bind } from '../../../jit/native.js';
import { selectModule } from '../../../read/wasm/component.js';
import { ConsultedFiles } from '../../../system/consulted-files.js';
import { fileResolver } from '../../../system/file-resolver.js';
import { fileVersion } from '../../../system/file-version.js';
import { lateProgress } from '../../../system/progress.js';
import { WASI, withOwnDefinitions } from '../../shared/imports.js';
import { ADDED, callIfExported, hostEdits, runProgram } from '../../shared/javascript/entry.js';
import { describeFailure } from '../../shared/javascript/failures.js';
import { Linker, SPAWN_IMPORT } from '../../shared/javascript/linker.js';
import { GuestMemory } from '../../shared/wasi/memory.js';
import { asBytes, environmentWith, startProcess, type WasiProcess, wasiFunctions } from '../../shared/wasi/wasi.js';
import { compileDebuggable, instantiateDebuggable } from '../compile.js';
import { configureHost } from '../flags.js';
import type { HostRequest } from '../launch.js';
import { linux, restoreSignals, startStrings } from './linux.js';

/** What the threads of a wasi-threads program have in common. */
interface Program {
  compiled: WebAssembly.Module;
  memories: WebAssembly.Memory[];
  lastThreadId: Int32Array;
  wasi: WasiProcess;
}

const SIGTRAP = 5;
const THREAD_STACK_MB = 8;

/** Unlike `process.exit`, it ends every thread from any thread, even while the main one waits in the guest. */
const exit = bind('void _exit(int)');
const raise = bind('int raise(int)');

const request: HostRequest = JSON.parse(readFileSync(process.argv[2], 'utf8'));
const bytes = readFileSync(request.modulePath);
const module = withOwnDefinitions(selectModule(bytes, request.options.module));

const say = (message: string): unknown => writeSync(2, `redwarf: ${message}\n`);

function startWasi(): WasiProcess {
  restoreSignals();
  const commandLine = startStrings('cmdline');
  const guestArguments = commandLine.slice(commandLine.length - process.argv.slice(3).length);
  const environment = environmentWith(startStrings('environ'), request.env);
  return startProcess(linux, [asBytes(request.modulePath), ...guestArguments], environment, request.dirs);
}

function compile(): ReturnType<typeof compileDebuggable> {
  const { modulePath, scratch, awaited } = request;
  const files = new ConsultedFiles(fileResolver(request.search ?? { modulePath }));
  const onProgress = request.hidesProgress ? undefined : lateProgress(0, () => !awaited || existsSync(awaited));
  try {
    configureHost(module);
    return compileDebuggable(module, {
      options: { ...request.options, resolve: files.resolve, onProgress },
      origin: { files, modulePath, scratch },
      manyInstances: module.imports.some(({ name }) => name === SPAWN_IMPORT),
      edits: hostEdits(module),
      calls: request,
      construct: (marked) => new WebAssembly.Module(marked),
    });
  } finally {
    if (awaited) raise(SIGTRAP);
  }
}

function prepare(): Program {
  const { compiled, notes } = compile();
  notes.forEach(say);
  return { compiled, memories: [], lastThreadId: new Int32Array(new SharedArrayBuffer(4)), wasi: startWasi() };
}

function spawnThread(program: Program, argument: number): number {
  const id = Atomics.add(program.lastThreadId, 0, 1) + 1;
  new Worker(new URL(import.meta.url), {
    argv: [process.argv[2]],
    resourceLimits: { stackSizeMb: THREAD_STACK_MB },
    workerData: { program, id, argument },
    // Node would close the files that the thread opened when it ends, and make our streams non-blocking.
    trackUnmanagedFds: false,
    stdout: true,
    stderr: true,
  });
  return id;
}

function instantiate(program: Program): WebAssembly.Exports {
  const memory = new GuestMemory();
  const functions = {
    [WASI]: { ...wasiFunctions(linux, memory, program.wasi), proc_exit: exit },
    wasi: { [SPAWN_IMPORT]: (argument: number) => spawnThread(program, argument) },
  };
  const linker = new Linker(module, functions, program.memories);
  const { result: instance, adopt } = instantiateDebuggable(
    program.compiled,
    () => new WebAssembly.Instance(program.compiled, linker.imports as WebAssembly.Imports),
  );
  adopt(instance);
  const { exports } = instance;
  memory.memory = exports[ADDED.memory] as WebAssembly.Memory | undefined;
  linker.fillSlots(exports);
  callIfExported(exports, ADDED.start);
  return exports;
}

function fail(error: unknown): void {
  const { message, code } = describeFailure(error, request.modulePath);
  say(message);
  exit(code);
}

function start(): void {
  try {
    const program: Program = isMainThread ? prepare() : workerData.program;
    const exports = instantiate(program);
    if (isMainThread) exit(runProgram(module, exports, program.wasi.args));
    else callIfExported(exports, 'wasi_thread_start', workerData.id, workerData.argument);
  } catch (error) {
    fail(error);
  }
}

async function renewListing(earlier: Listing): Promise<void> {
  const { listing, note } = await (await import('./relist.js')).relist(bytes, request, earlier);
  request.options.listing = listing;
  if (note) say(note);
}

const { listing } = request.options;
if (isMainThread && listing && fileVersion(request.modulePath) !== request.version)
  renewListing(listing).then(start, fail);
else start();
