// The Node engine: the wait for the first breakpoint, and how much slower a program runs than on plain Liftoff.
import { readFileSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { launch } from '../dist/src/engines/node/launch.js';
import { createListing } from '../dist/src/wasm/listing.js';
import { compileWasm, root, tempFolder } from '../test/support/index.js';
import { bestTimes, kernelRow, RUN_WASI } from './kernels.js';
import { sessions } from './launches.js';
import { medians } from './measure.js';

const LIFTOFF = [
  '--no-warnings',
  '--liftoff',
  '--no-wasm-tier-up',
  '--no-wasm-dynamic-tiering',
  '--no-wasm-lazy-compilation',
];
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

async function runningRows() {
  const rows = [];
  for (const [build, options] of Object.entries(BUILDS)) {
    const kernels = bestTimes(await commandLines(compileWasm('node/workload.c', options)));
    for (const [mode, work] of Object.entries(MODES)) {
      rows.push({
        work,
        module: `C kernels, ${build}`,
        beside: 'plain Liftoff',
        target: 2,
        ...kernelRow(kernels, mode),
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
