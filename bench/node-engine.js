// The Node engine: the wait for the first breakpoint, and how much slower a program runs than on plain Liftoff.
import { readFileSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { launch } from '../dist/src/engines/node/launch.js';
import { createListing } from '../dist/src/wasm/listing.js';
import { compileWasm, output, root, tempFolder } from '../test/support/index.js';
import { sessions } from './launches.js';
import { medians, ROUNDS } from './measure.js';

const LIFTOFF = [
  '--no-warnings',
  '--liftoff',
  '--no-wasm-tier-up',
  '--no-wasm-dynamic-tiering',
  '--no-wasm-lazy-compilation',
];
const RUN_WASI = `
  const wasi = new (require('node:wasi').WASI)({ version: 'preview1' });
  const compiled = new WebAssembly.Module(require('node:fs').readFileSync(process.argv[1]));
  wasi.start(new WebAssembly.Instance(compiled, wasi.getImportObject()));`;
const BUILDS = {
  '-O0': { opt: 'O0' },
  '-O2': { opt: 'O2' },
  '-O2, text listing': { opt: 'O2', linkFlags: ['-Wl,--strip-debug'] },
};
const MODES = { debug: 'Running under `redwarf debug`', register: 'Running under `redwarf/register`' };

async function commandLines(modulePath) {
  const listing = await createListing(readFileSync(modulePath), 'listing.wat');
  const { args } = await launch({ modulePath, env: {}, dirs: [], options: { listing }, scratch: tempFolder() });
  const register = ['--import', pathToFileURL(`${root}/dist/src/register.js`).href];
  const plain = [...LIFTOFF, '-e', RUN_WASI, modulePath];
  return { plain, debug: args, register: [...register, ...plain] };
}

/** Each kernel's best time under each command line. The rounds alternate, so that load falls on all alike. */
function bestTimes(commands) {
  const best = {};
  const checksums = {};
  for (let round = 0; round < ROUNDS; round++) {
    for (const [mode, args] of Object.entries(commands)) {
      for (const line of output(process.execPath, args).trim().split('\n')) {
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

/** For each build, the geometric mean of the kernels' CPU times, and the kernel that is slowed most. */
async function runningRows() {
  const rows = [];
  for (const [build, options] of Object.entries(BUILDS)) {
    const kernels = Object.entries(bestTimes(await commandLines(compileWasm('node/workload.c', options))));
    for (const [mode, work] of Object.entries(MODES)) {
      const ratios = kernels.map(([name, times]) => ({ name, ratio: times[mode] / times.plain }));
      const [worst] = ratios.sort((a, b) => b.ratio - a.ratio);
      rows.push({
        work,
        module: `C kernels, ${build}`,
        beside: 'plain Liftoff',
        ours: geometricMean(kernels.map(([, times]) => times[mode])),
        peer: geometricMean(kernels.map(([, times]) => times.plain)),
        unit: 'ms',
        target: 2,
        kept: `worst kernel: ${worst.name}, ${worst.ratio.toFixed(2)} times`,
      });
    }
  }
  return rows;
}

function launchRow() {
  const module = compileWasm('node/ledger.c');
  const session = sessions(['break ledger.c:18', 'run'], /Breakpoint 1, post .*ledger\.c:18/);
  const { ours, peer } = medians({ ours: () => session.ours(module), peer: () => session.wasmtime(module) });
  return {
    work: '`redwarf debug`, launch to first breakpoint',
    module: 'small C program',
    beside: 'GDB on `wasmtime -D debug-info`',
    ours: ours.seconds,
    peer: peer.seconds,
    unit: 's',
    target: 1.5,
  };
}

export async function measure() {
  return [launchRow(), ...(await runningRows())];
}
