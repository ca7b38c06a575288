import { readFileSync, writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { ffi } from '../../jit/native.js';
import { InputError } from '../../read/errors.js';
import { selectModule } from '../../read/wasm/component.js';
import { isComponent } from '../../read/wasm/sections.js';
import { EnvironmentError } from '../../system/errors.js';
import { fileVersion } from '../../system/file-version.js';
import type { Launcher, LaunchRequest } from '../engine.js';
import { checkedEntryPoint } from '../shared/entry-point.js';
import { withOwnDefinitions } from '../shared/imports.js';
import { layout, UNCHECKED_V8 } from './layout.js';
import { requireSupportedSystem } from './v8.js';

export interface HostRequest extends LaunchRequest {
  /** Of the module, when the session started. */
  version: string;
  /** Given to a process that starts as a standby. */
  awaited?: string;
}

/** Node's own number of helper threads, which on a small machine would crowd out the main one. */
const MOST_HELPERS = 4;
const HELPERS = Math.min(Math.max(availableParallelism() - 1, 1), MOST_HELPERS);
/** Node's warnings would land on the program's standard error. */
const NODE_FLAGS = ['--no-warnings', `--v8-pool-size=${HELPERS}`];
/**
 * For a process that will translate. V8's optimizer would otherwise take more processor time than the work itself, but
 * any such flag makes Node start later. They may not be changed once it runs.
 */
const LIGHT_OPTIMIZER = ['--max-inlined-bytecode-size=60', '--no-turbo-loop-peeling'];

export const launch: Launcher = async (request) => {
  requireSupportedSystem();
  // The host needs koffi, and its complaint would be lost among the debugger's output.
  ffi();
  const bytes = readFileSync(request.modulePath);
  if (isComponent(bytes) && request.options.module === undefined) {
    throw new InputError('Node cannot run a component: use --engine wasmtime, or run one core module with --module');
  }
  const module = selectModule(bytes, request.options.module);
  if (module.memories.length > 1 && layout && !layout.memoryBases) {
    throw new EnvironmentError('several memories need Node 22 or later, or --engine wasmtime or wasm2c');
  }
  checkedEntryPoint(withOwnDefinitions(module));
  if (!layout) console.error(`redwarf: ${UNCHECKED_V8}`);
  const flags = request.isNew && layout ? [...NODE_FLAGS, ...LIGHT_OPTIMIZER] : NODE_FLAGS;
  const hostArguments = (name: string, awaited?: string): string[] => {
    const path = join(request.scratch, name);
    const contents: HostRequest = { ...request, version: fileVersion(request.modulePath), awaited };
    writeFileSync(path, JSON.stringify(contents));
    return [...flags, fileURLToPath(new URL('host/main.cjs', import.meta.url)), path];
  };
  const awaited = join(request.scratch, 'awaited');
  const { modulePath, search: { debugFile, dwp, sourceMap } = {} } = request;
  const inputs = [modulePath, debugFile, dwp, sourceMap].filter((path) => path !== undefined);
  const standby = { args: hostArguments('node-standby.json', awaited), inputs, awaited };
  return {
    program: process.execPath,
    args: hostArguments('node-host.json'),
    isOurHost: true,
    rereadsModule: true,
    standby,
  };
};
