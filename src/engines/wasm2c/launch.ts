import { readFileSync, writeFileSync } from 'node:fs';
import type { OffsetMap } from '../../map/types.js';
import { Pieces } from '../../native/pieces.js';
import { WasmModule } from '../../read/wasm/module.js';
import { fileResolver } from '../../system/file-resolver.js';
import { attachInPieces } from '../attach.js';
import type { Launcher } from '../engine.js';
import { withOwnDefinitions } from '../shared/imports.js';
import { build } from './build.js';
import { offerCalls } from './calls.js';
import { INSTANCE } from './glue.js';
import { forOneThread } from './one-thread.js';
import { findToolchain } from './toolchain.js';

export const launch: Launcher = async (request) => {
  const wasm = forOneThread(withOwnDefinitions(new WasmModule(readFileSync(request.modulePath))));
  const toolchain = findToolchain(request.arch);
  const program = await build(new WasmModule(wasm), request, toolchain);
  const resolve = request.search && fileResolver(request.search);
  const linked = readFileSync(program);
  const { artifact, maps } = await attachInPieces(wasm, linked, { ...request.options, resolve, instance: INSTANCE });
  writeFileSync(program, artifact instanceof Pieces ? artifact.join() : artifact);
  offerCalls(request, wasm, linked, maps?.[0] as OffsetMap);
  return { program, args: [], containsGuest: true, emulator: toolchain.emulator };
};
