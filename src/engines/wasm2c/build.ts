import { readFileSync, writeFileSync } from 'node:fs';
import { join, parse } from 'node:path';
import { InputError } from '../../read/errors.js';
import type { WasmModule } from '../../read/wasm/module.js';
import { EnvironmentError } from '../../system/errors.js';
import type { LaunchRequest } from '../engine.js';
import { checkedEntryPoint } from '../shared/entry-point.js';
import { flatten } from './flatten.js';
import { glue } from './glue.js';
import { pin } from './pin.js';
import { runnable } from './runnable.js';
import { hostFile, runTool, type Toolchain } from './toolchain.js';
import { nameTraps } from './trap-names.js';

const HOST_SOURCES = ['process.c', 'descriptors.c', 'paths.c'];
const USE_NEWER = 'For SIMD, atomics, tail calls or a 64-bit memory, put wabt 1.0.40 first on PATH';
const OPTIMIZES = /^-O(?!0)/;

async function translate(
  module: WasmModule,
  request: LaunchRequest,
  { wasm2c, features, isOld, cc }: Toolchain,
): Promise<void> {
  const path = (name: string): string => join(request.scratch, name);
  const entry = checkedEntryPoint(module);
  writeFileSync(path('guest.wasm'), runnable(module, entry));
  const command = [wasm2c, 'guest.wasm', '--no-debug-names', '-n', 'guest', ...features, '-o', 'guest.c'];
  const complain = (output: string): Error =>
    new InputError(`${wasm2c} cannot translate it: ${output}${isOld ? `. ${USE_NEWER}` : ''}`);
  await runTool(command, request.scratch, complain);
  const flat = flatten(nameTraps(readFileSync(path('guest.c'))));
  writeFileSync(path('guest.c'), cc.some((flag) => OPTIMIZES.test(flag)) ? pin(flat, 'operands') : flat);
  writeFileSync(path('glue.c'), glue(readFileSync(path('guest.h'), 'utf8'), module, entry, request));
}

/** Makes an executable of a WASI program. Only the guest has DWARF, so `step` passes over the host. */
export async function build(module: WasmModule, request: LaunchRequest, toolchain: Toolchain): Promise<string> {
  await translate(module, request, toolchain);
  const { cc, include, runtime } = toolchain;
  const compile = (...args: string[]): Promise<void> =>
    runTool(
      [...cc, '-w', '-fPIE', `-I${include}`, ...args],
      request.scratch,
      (output) => new EnvironmentError(`${cc[0]} failed: ${output}`),
    );
  const host = ['glue.c', ...HOST_SOURCES.map(hostFile), ...runtime];
  const results = await Promise.allSettled([
    // Wasm rounds after every operation.
    compile('-c', '-g', '-ffp-contract=off', '-include', hostFile('prelude.h'), 'guest.c'),
    compile(
      '-c',
      `-I${hostFile('')}`,
      '-DWASM_RT_TRAP_HANDLER=redwarf_exit_on_trap',
      '-include',
      hostFile('wasi.h'),
      ...host,
    ),
  ]);
  for (const result of results) if (result.status === 'rejected') throw result.reason;
  const objects = [...host, 'guest.c'].map((source) => `${parse(source).name}.o`);
  await compile('-pie', '-Wl,--wrap=main', '-Wl,-z,now', ...objects, '-lm', '-o', 'guest');
  return join(request.scratch, 'guest');
}
