import { readFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { WasmModule } from '../../read/wasm/module.js';
import { isComponent } from '../../read/wasm/sections.js';
import { fileResolver } from '../../system/file-resolver.js';
import { attach } from '../attach.js';
import type { Launcher } from '../engine.js';
import { entryPoint } from '../node/host/entry.js';
import { shippedScript } from '../shared/tools.js';
import { compile, findWasmtime } from './compile.js';
import { memoryProviders } from './memories.js';
import { stopAtTraps } from './trap-stops.js';

/** The end of the command line: what it takes to link and start the artifact. */
function startArguments(wasm: Uint8Array, artifact: string, scratch: string): string[] {
  if (isComponent(wasm)) return [artifact];
  const module = new WasmModule(wasm);
  const preloads = [...memoryProviders(module)].map(([name, bytes], index) => {
    const path = join(scratch, `memories-${index}.wasm`);
    writeFileSync(path, bytes);
    return `--preload=${name}=${path}`;
  });
  const entry = entryPoint(module);
  const main = module.exports.find(({ name }) => name === entry && name.includes('main'));
  if (!main) return [...preloads, artifact];
  return [...preloads, `--invoke=${main.name}`, artifact, ...module.signature(main.index).params.map(() => '0')];
}

export const launch: Launcher = async ({ modulePath, dirs, env, options, search, scratch }) => {
  const wasmtime = findWasmtime();
  const wasm = readFileSync(modulePath);
  const path = join(scratch, 'attached.cwasm');
  const start = startArguments(wasm, path, scratch);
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
  const args = ['run', '--allow-precompiled', ...flags, ...guest, ...start];
  return { program: wasmtime.program, args, env, commands: { gdb: [`source ${shippedScript('wasmtime_gdb.py')}`] } };
};
