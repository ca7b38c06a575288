// Times the kernels of `fixtures/node/workload.c`.
import { output } from '../test/support/index.js';
import { ROUNDS } from './measure.js';

export const RUN_WASI = `
  const wasi = new (require('node:wasi').WASI)({ version: 'preview1' });
  const compiled = new WebAssembly.Module(require('node:fs').readFileSync(process.argv[1]));
  wasi.start(new WebAssembly.Instance(compiled, wasi.getImportObject()));`;

/** Each kernel's best time under each command line. The rounds alternate, so that load falls on all alike. */
export function bestTimes(commands) {
  const best = {};
  const checksums = {};
  for (let round = 0; round < ROUNDS; round++) {
    for (const [mode, args] of Object.entries(commands)) {
      for (const line of output(process.execPath, args).match(/^\w+ [\d.]+ \d+$/gm)) {
        const [kernel, time, checksum] = line.split(' ');
        checksums[kernel] ??= checksum;
        if (checksum !== checksums[kernel]) throw new Error(`${kernel} gave another result under ${mode}`);
        best[kernel] = { ...best[kernel], [mode]: Math.min(best[kernel]?.[mode] ?? Infinity, Number(time)) };
      }
    }
  }
  return best;
}

const geometricMean = (numbers) => Math.exp(numbers.reduce((sum, n) => sum + Math.log(n), 0) / numbers.length);

/** The geometric mean of the kernels' CPU times in one mode and in `plain`, and the kernel that is slowed most. */
export function kernelRow(best, mode) {
  const kernels = Object.entries(best);
  const ratios = kernels.map(([name, times]) => ({ name, ratio: times[mode] / times.plain }));
  const [worst] = ratios.sort((a, b) => b.ratio - a.ratio);
  return {
    ours: geometricMean(kernels.map(([, times]) => times[mode])),
    peer: geometricMean(kernels.map(([, times]) => times.plain)),
    unit: 'ms',
    kept: `worst kernel: ${worst.name}, ${worst.ratio.toFixed(2)} times`,
  };
}
