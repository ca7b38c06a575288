import { readFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { WasmModule } from '../../read/wasm/module.js';
import { isComponent } from '../../read/wasm/sections.js';
import { fileResolver } from '../../system/file-resolver.js';
import { attach } from '../attach.js';
import type { Launcher } from '../engine.js';
import { checkedEntryPoint } from '../shared/entry-point.js';
import { withOwnDefinitions } from '../shared/imports.js';
import { shippedScript } from '../shared/tools.js';
import { compile, findWasmtime } from './compile.js';
import { link } from './linking.js';
import { stopAtTraps, trapCommands } from './trap-stops.js';

export const launch: Launcher = async ({ modulePath, dirs, env, options, search, scratch }) => {
  const wasmtime = await findWasmtime(scratch);
  const given = readFileSync(modulePath);
  const path = join(scratch, 'attached.cwasm');
  const module = isComponent(given) ? undefined : withOwnDefinitions(new WasmModule(given));
  const { wasm, args: start } = module
    ? link(module, checkedEntryPoint(module), path, scratch)
    : { wasm: given, args: [path] };
  const { bytes, flags } = compile(wasmtime, wasm, scratch);
  const { artifact } = await attach(wasm, bytes, { ...options, resolve: search && fileResolver(search) });
  stopAtTraps(artifact);
  writeFileSync(path, artifact);
  const guest = [
    `--argv0=${basename(modulePath)}`,
    ...['-S', 'inherit-env', '-W', 'unknown-imports-trap'],
    ...dirs.map(({ host, guest }) => `--dir=${host}::${guest}`),
  ];
  // `--env` would add a second value to an inherited variable, so additions go through the process.
  const args = [...wasmtime.args, 'run', '--allow-precompiled', ...flags, ...guest, ...start];
  const traps = trapCommands(modulePath, path);
  const commands = { gdb: [`source ${shippedScript('wasmtime_gdb.py')}`, traps.gdb], lldb: [traps.lldb] };
  return { program: wasmtime.program, args, env: { ...wasmtime.env, ...env }, commands };
};
