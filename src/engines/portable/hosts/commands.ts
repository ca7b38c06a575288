// The engines that are a command on PATH.
import { mkdirSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { InputError } from '../../../read/errors.js';
import type { WasmModule } from '../../../read/wasm/module.js';
import { EnvironmentError } from '../../../system/errors.js';
import type { Launcher, LaunchRequest } from '../../engine.js';
import { SPAWN_IMPORT } from '../../shared/javascript/linker.js';
import { findExport } from '../../shared/placement.js';
import { findProgram } from '../../shared/tools.js';
import { launchIn } from '../launch.js';
import { prepare } from '../prepare.js';
import type { StoreKind } from '../rewrite/stores.js';
import { GUEST_FOLDER, wasiChannel } from '../rewrite/wasi-channel.js';
import { listenInFolder } from './file-links.js';
import { supervise } from './supervise.js';

type Folder = LaunchRequest['dirs'][number];

/** A command that runs a module with a WASI of its own. */
interface WasiCommand {
  first: string[];
  /** The flag that hands its whole environment on, if it has one. */
  inherit?: string;
  folder(folder: Folder): string;
  /** What the command would take for the end of a folder's name. */
  separator: RegExp;
  /** Between the module and its arguments. */
  last: string[];
}

const COMMANDS = {
  wasmer: {
    first: ['run', '--quiet'],
    inherit: '--forward-host-env',
    folder: ({ host, guest }) => `--volume=${host}:${guest}`,
    separator: /:/,
    last: ['--'],
  },
  wazero: {
    first: ['run'],
    inherit: '--env-inherit',
    folder: ({ host, guest }) => `--mount=${host}:${guest}`,
    separator: /:/,
    last: [],
  },
  iwasm: {
    // Its own 64 kB would not hold what the program's calls need now.
    first: [`--stack-size=${2 ** 23}`],
    folder: ({ host, guest }) => `--map-dir=${guest}::${host}`,
    separator: /::/,
    last: [],
  },
} satisfies Record<string, WasiCommand>;

function programOf(engine: string): string {
  const program = findProgram(engine);
  if (program) return program;
  throw new EnvironmentError(
    `--engine ${engine} needs the command ${engine} on PATH: install it, or use --engine portable`,
  );
}

function refuseThreads(engine: string): never {
  throw new InputError(`threads cannot be debugged on ${engine}: use --engine portable`);
}

function checkRunnable(module: WasmModule, engine: string): void {
  const lacking = !findExport(module, 'function', '_start')
    ? '_start'
    : !findExport(module, 'memory', 'memory') && 'memory';
  if (lacking) throw new InputError(`${engine} needs the module to export ${lacking}: use --engine portable`);
  if (module.memories[0].shared) refuseThreads(engine);
}

function wasiLauncher(engine: keyof typeof COMMANDS): Launcher {
  return async (request) => {
    const program = programOf(engine);
    const { first, inherit, folder, separator, last }: WasiCommand = COMMANDS[engine];
    const channel = join(request.scratch, 'channel');
    const folders = [...request.dirs, { host: channel, guest: GUEST_FOLDER }];
    const unnameable = folders.flatMap(({ host, guest }) => [host, guest]).find((name) => separator.test(name));
    if (unnameable)
      throw new EnvironmentError(
        `${engine} cannot take a folder with "${separator.source}" in its name: ${unnameable}`,
      );

    const { bytes, image } = prepare(request, (module) => {
      checkRunnable(module, engine);
      return { store: 'tail', channel: wasiChannel(module) };
    });
    // The program's first argument is this name.
    const path = join(request.scratch, 'instrumented', basename(request.modulePath));
    for (const made of [channel, join(path, '..')]) mkdirSync(made);
    writeFileSync(path, bytes);
    const variables = inherit
      ? [inherit]
      : Object.entries(request.env).map(([name, value]) => `--env=${name}=${value}`);
    return {
      program,
      env: request.env,
      args: [...first, ...folders.map(folder), ...variables, path, ...last],
      machine: { images: [image], start: (run) => supervise(run, (connect) => listenInFolder(channel, connect)) },
    };
  };
}

export const [wasmer, wazero, iwasm] = (['wasmer', 'wazero', 'iwasm'] as const).map(wasiLauncher);

/** It runs the host of `--engine portable`. With threads, Deno hangs and Bun crashes. */
function scriptLauncher(engine: string, flags: string[], store: StoreKind): Launcher {
  return async (request) => {
    const launch = launchIn([programOf(engine), ...flags], store, request);
    for (const { module } of launch.machine?.images ?? [])
      if (module.imports.some(({ name }) => name === SPAWN_IMPORT)) refuseThreads(engine);
    return launch;
  };
}

export const deno = scriptLauncher('deno', ['run', '--allow-all', '--no-config', '--no-lock', '--quiet'], 'memory');
export const bun = scriptLauncher('bun', ['--no-env-file', '--no-install'], 'companion');
