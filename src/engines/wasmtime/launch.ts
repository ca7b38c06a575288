import { readFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { InputError } from '../../read/errors.js';
import { WasmModule } from '../../read/wasm/module.js';
import { isComponent } from '../../read/wasm/sections.js';
import { fileResolver } from '../../system/file-resolver.js';
import { attach } from '../attach.js';
import type { Launcher } from '../engine.js';
import { checkedEntryPoint } from '../shared/entry-point.js';
import { withOwnDefinitions } from '../shared/imports.js';
import { shippedScript } from '../shared/tools.js';
import { compile, compileWith, findWasmtime, type Wasmtime } from './compile.js';
import { componentFlags } from './component-flags.js';
import { link } from './linking.js';
import { stopAtTraps, trapCommands } from './trap-stops.js';

/** It is attached like the guest, since a backtrace has to get through it. */
async function prepareStarter(wasmtime: Wasmtime, flags: string[], wasm: Uint8Array, scratch: string): Promise<string> {
  const compiled = compileWith(wasmtime, flags, wasm, scratch);
  if (typeof compiled === 'string') throw new InputError(`Wasmtime cannot compile a caller for it: ${compiled}`);
  const path = join(scratch, 'start.cwasm');
  writeFileSync(path, (await attach(wasm, compiled.bytes)).artifact);
  return path;
}

export const launch: Launcher = async ({ modulePath, dirs, env, options, search, scratch }) => {
  const given = readFileSync(modulePath);
  // In a component, Wasmtime would put traps in place of WASI's own interfaces too.
  const importFlags = isComponent(given) ? componentFlags(given) : ['-W', 'unknown-imports-trap'];
  const wasmtime = await findWasmtime(scratch);
  const path = join(scratch, 'attached.cwasm');
  const module = isComponent(given) ? undefined : withOwnDefinitions(new WasmModule(given));
  const linked = module && (await link(module, checkedEntryPoint(module), path, scratch));
  const wasm = linked?.guest ?? given;
  const { bytes, flags } = compile(wasmtime, wasm, scratch);
  const { artifact } = await attach(wasm, bytes, { ...options, resolve: search && fileResolver(search) });
  stopAtTraps(artifact);
  writeFileSync(path, artifact);
  const last = linked?.starter ? await prepareStarter(wasmtime, flags, linked.starter, scratch) : path;
  const guest = [
    `--argv0=${basename(modulePath)}`,
    ...['-S', 'inherit-env', ...importFlags],
    ...dirs.map(({ host, guest }) => `--dir=${host}::${guest}`),
  ];
  // `--env` would add a second value to an inherited variable, so additions go through the process.
  const args = [...wasmtime.args, 'run', '--allow-precompiled', ...flags, ...guest, ...(linked?.preloads ?? []), last];
  const traps = trapCommands(modulePath, path);
  const commands = { gdb: [`source ${shippedScript('wasmtime_gdb.py')}`, traps.gdb], lldb: [traps.lldb] };
  return { program: wasmtime.program, args, env: { ...wasmtime.env, ...env }, commands };
};
