import { basename } from 'node:path';
import type { InferredOptionTypes, Options } from 'yargs';
import { naming, UsageError } from '../errors.js';
import { last, pathFlag } from '../module-flags.js';
import type { Output } from '../outputs.js';

function dumpFile(value: string | string[]): { path: string; pid: number } {
  const path = last(value);
  const [, pid] = /^jit-(\d{1,9})\.dump$/.exec(basename(path)) ?? [];
  if (!pid) throw new UsageError(`--jitdump ${path}: perf wants the name jit-PID.dump, with the host's process ID`);
  return { path, pid: Number(pid) };
}

export const perfFlags = {
  'perf-map': pathFlag('Also write function names for perf, which reads /tmp/perf-PID.map'),
  jitdump: {
    ...pathFlag('Also write source lines for perf, to a file called jit-PID.dump'),
    coerce: dumpFile,
  },
  code: pathFlag("For --jitdump: the machine code, from the map's lowest address on"),
} as const satisfies Record<string, Options>;

export type PerfFlags = Partial<InferredOptionTypes<typeof perfFlags>>;

async function dumpOf(elf: Uint8Array, pid: number, codePath: string): Promise<Uint8Array> {
  const { jitdump } = await import('../../jit/perf/jitdump.js');
  const { NativeImage } = await import('../../read/elf/native-image.js');
  const { readInput } = await import('../files.js');
  const code = await readInput(codePath, 'artifact');
  const lowest = new NativeImage(elf).functions.reduce((least, { address }) => Math.min(least, address), Infinity);
  const readCode = (address: number, size: number): Uint8Array => code.subarray(address - lowest).subarray(0, size);
  return naming({ artifact: codePath }, () => jitdump(elf, { pid, timestamp: process.hrtime.bigint(), readCode }));
}

/** The files that `perfFlags` ask for. */
export async function perfOutputs(elf: Uint8Array, { 'perf-map': map, jitdump, code }: PerfFlags): Promise<Output[]> {
  if (!jitdump !== !code) throw new UsageError('--jitdump and --code go together');
  const outputs: Output[] = [];
  if (map !== undefined) outputs.push({ path: map, data: (await import('../../jit/perf/map.js')).perfMap(elf) });
  if (jitdump) outputs.push({ path: jitdump.path, data: await dumpOf(elf, jitdump.pid, code as string) });
  return outputs;
}
