import { spawnSync } from 'node:child_process';
import { createReadStream, createWriteStream } from 'node:fs';
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { pipeline } from 'node:stream/promises';
import { InputError } from '../../read/errors.js';
import { EnvironmentError } from '../../system/errors.js';
import { newestVersioned } from '../shared/tools.js';
import { IrPinner } from './pin.js';
import { originalModule, withObject } from './precompiled.js';
import { shadowOperands } from './shadow.js';

export interface PinnedBuild {
  /** The two programs' names or paths. */
  wavm: string;
  llc?: string;
  /** More arguments for `wavm compile`. */
  wavmArgs: string[];
}

/** WAVM's IR names no target, and only its data layout tells the two apart. It needs SSE 4.1 on x86-64. */
function targetFlags(dataLayout: string): string[] {
  return dataLayout.includes('-f80:')
    ? ['-mtriple=x86_64-linux-gnu', '-mcpu=x86-64-v2']
    : ['-mtriple=aarch64-linux-gnu'];
}

/** Returns what the program said, if it failed. */
function failureOf(program: string, args: string[], flag: string): string | undefined {
  const { error, status, signal, stdout, stderr } = spawnSync(program, args, { encoding: 'utf8' });
  if (error)
    throw new EnvironmentError(`cannot run ${program} (${error.message}): install it, or name it with ${flag}`);
  return status === 0 ? undefined : `${stderr}${stdout}`.trim() || `it ended with ${signal ?? status}`;
}

async function emitIr(wasm: Uint8Array, { wavm, wavmArgs }: PinnedBuild, folder: string): Promise<string> {
  const [module, ir] = [join(folder, 'module.wasm'), join(folder, 'module.ll')];
  await writeFile(module, wasm);
  const failure = failureOf(wavm, ['compile', '--format=unoptimized-llvmir', ...wavmArgs, module, ir], '--wavm');
  if (failure) throw new InputError(`wavm compile failed: ${failure}`);
  return ir;
}

/** The IR of a large module is longer than a string can be, so it is streamed. Returns its data layout. */
async function pinFile(pinner: IrPinner, from: string, to: string): Promise<string> {
  let dataLayout = '';
  async function* pinned(): AsyncGenerator<string> {
    for await (const line of createInterface({ input: createReadStream(from) })) {
      if (line.startsWith('target datalayout')) dataLayout = line;
      yield `${pinner.rewrite(line)}\n`;
    }
    pinner.finish();
  }
  await pipeline(pinned, createWriteStream(to, { highWaterMark: 1 << 20 }));
  return dataLayout;
}

/** A module for `wavm run --precompiled`, compiled without optimization and with each local in a known place. */
export async function compilePinned(wasm: Uint8Array, build: PinnedBuild): Promise<Uint8Array> {
  const module = originalModule(wasm);
  if (module.bodies.length === 0) throw new InputError('the module has no functions, so there is nothing to compile');
  const { bytes, bodies } = shadowOperands(module);
  const folder = await mkdtemp(join(tmpdir(), 'redwarf-'));
  try {
    const [pinned, object] = [join(folder, 'pinned.ll'), join(folder, 'pinned.o')];
    const dataLayout = await pinFile(new IrPinner(module, bodies), await emitIr(bytes, build, folder), pinned);
    const flags = ['-O0', '-filetype=obj', '-code-model=large', '-relocation-model=static', ...targetFlags(dataLayout)];
    const llc = build.llc ?? newestVersioned('llc') ?? 'llc';
    const failure = failureOf(llc, [...flags, pinned, '-o', object], '--llc');
    if (failure) {
      throw new EnvironmentError(`${llc} failed. Name the llc of WAVM's own LLVM version with --llc.\n${failure}`);
    }
    return withObject(wasm, await readFile(object));
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
