// One of the program's threads, in a worker.
import { readFileSync, writeSync } from 'node:fs';
import { workerData } from 'node:worker_threads';
import { WasmModule } from '../../../read/wasm/module.js';
import { WASI, withOwnDefinitions } from '../../shared/imports.js';
import { ADDED, callIfExported, runProgram } from '../../shared/javascript/entry.js';
import { describeFailure } from '../../shared/javascript/failures.js';
import { Linker, SPAWN_IMPORT } from '../../shared/javascript/linker.js';
import { GuestMemory } from '../../shared/wasi/memory.js';
import { asBytes, environmentWith, startProcess, wasiFunctions } from '../../shared/wasi/wasi.js';
import { Agent } from '../agent.js';
import { IMPORT_MODULE } from '../names.js';
import { newFileTable, PortableSystem } from './files.js';
import { Hub } from './hub.js';
import type { Program, ThreadData } from './messages.js';

const { request, args, spawned } = workerData as ThreadData;
const hub = new Hub(workerData);
const module = withOwnDefinitions(new WasmModule(readFileSync(request.original)));
const files = spawned?.program.files ?? newFileTable();
const system = new PortableSystem(files, hub);

const compile = (path: string): WebAssembly.Module => new WebAssembly.Module(readFileSync(path));

function exit(code: number): never {
  hub.post({ end: { code } });
  return hub.hang();
}

function startProgram(): Program {
  system.adoptStreams();
  const inherited = Object.entries(process.env).map(([name, value]) => asBytes(`${name}=${value}`));
  const words = [request.modulePath, ...args].map(asBytes);
  const wasi = startProcess(system, words, environmentWith(inherited, request.env), request.dirs);
  const lastThreadId = new Int32Array(new SharedArrayBuffer(4));
  return { compiled: compile(request.instrumented), memories: [], lastThreadId, files, wasi };
}

function spawnThread(program: Program, argument: number): number {
  const id = Atomics.add(program.lastThreadId, 0, 1) + 1;
  hub.post({ spawn: { program, id, argument } });
  return id;
}

function run(program: Program): void {
  const memory = new GuestMemory();
  const linker = new Linker(
    module,
    {
      [WASI]: { ...wasiFunctions(system, memory, program.wasi), proc_exit: exit },
      wasi: { [SPAWN_IMPORT]: (argument: number) => spawnThread(program, argument) },
    },
    program.memories,
  );
  const agent = new Agent(hub, request.companion === undefined ? undefined : compile(request.companion));
  const imports = { ...linker.imports, [IMPORT_MODULE]: agent.imports } as WebAssembly.Imports;
  const instance = new WebAssembly.Instance(program.compiled, imports);
  const { exports } = instance;
  agent.adopt(instance);
  hub.poll = () => agent.poll();
  memory.memory = exports[ADDED.memory] as WebAssembly.Memory | undefined;
  linker.fillSlots(exports);
  agent.guard(() => {
    callIfExported(exports, ADDED.start);
    if (spawned) callIfExported(exports, 'wasi_thread_start', spawned.id, spawned.argument);
    else exit(runProgram(module, exports, program.wasi.args));
  })();
}

try {
  run(spawned?.program ?? startProgram());
} catch (error) {
  const { message, code } = describeFailure(error, request.modulePath);
  writeSync(2, `redwarf: ${message}\n`);
  exit(code);
}
