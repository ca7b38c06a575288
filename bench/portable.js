// The portable engine: how much slower a program runs with no breakpoint than on plain Node, and how much its code grows.
import { readFileSync } from 'node:fs';
import { instrument } from '../dist/src/engines/portable/instrument.js';
import { importChannel } from '../dist/src/engines/portable/rewrite/channel.js';
import { WasmModule } from '../dist/src/read/wasm/module.js';
import { describeModule } from '../dist/transform/describe.js';
import { cliPath, commandFile, compileWasm } from '../test/support/index.js';
import { sqliteWasm } from '../test/support/sqlite.js';
import { bestTimes, kernelRow, RUN_WASI } from './kernels.js';

function runningRow(opt) {
  const module = compileWasm('node/workload.c', { opt });
  const times = bestTimes({
    plain: ['--no-warnings', '-e', RUN_WASI, module],
    portable: [cliPath, 'debug', module, '--engine', 'portable', '--batch', commandFile(['run'])],
  });
  const row = { work: 'Running on the portable engine', module: `C kernels, -${opt}`, beside: 'plain Node', target: 3 };
  return { ...row, ...kernelRow(times, 'portable') };
}

function sizeRow(opt) {
  const module = new WasmModule(readFileSync(sqliteWasm(opt)));
  const { bytes } = instrument(module, describeModule(module, {}), { store: 'companion', channel: importChannel });
  const [ours, peer] = [new WasmModule(bytes), module].map(({ code }) => code.length / 1000);
  const row = {
    work: 'Portable mode, size of the code',
    module: `SQLite, -${opt}`,
    beside: 'The module as it was built',
  };
  return { ...row, ours, peer, unit: 'kB', target: 4 };
}

export const measure = () => [runningRow, sizeRow].flatMap((row) => ['O0', 'O2'].map(row));
