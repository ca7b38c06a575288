// How much slower a program runs under the Node engine, with no breakpoint, than on plain Liftoff.
import { readFileSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { launch } from '../dist/src/engines/node/launch.js';
import { createListing } from '../dist/src/text/listing.js';
import { compileWasm, output, root, tempFolder } from '../test/support/index.js';

const ROUNDS = 5;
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

const rows = [];
for (const [build, options] of Object.entries(BUILDS)) {
  const best = bestTimes(await commandLines(compileWasm('node/workload.c', options)));
  for (const [kernel, { plain, debug, register }] of Object.entries(best)) {
    const ratio = (time) => Number((time / plain).toFixed(2));
    rows.push({ build, kernel, 'Liftoff ms': plain, debug: ratio(debug), register: ratio(register) });
  }
}
console.table(rows);
