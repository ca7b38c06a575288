// What instrumenting costs on Wasmer, whose compiler optimizes every function before the program starts.
import { join } from 'node:path';
import { cliPath, output, tempFolder, tool } from '../test/support/index.js';
import { sqliteWasm } from '../test/support/sqlite.js';
import { medians, timed } from './measure.js';

export async function measure() {
  const folder = tempFolder();
  const [module, instrumented] = [sqliteWasm(), join(folder, 'instrumented.wasm')];
  output(process.execPath, [cliPath, 'instrument', module, '-o', instrumented]);
  const compiling = (path) => () =>
    timed(tool('wasmer/wasmer'), ['compile', path, '-o', join(folder, 'compiled.wasmu')]);
  const { ours, plain } = medians({ ours: compiling(instrumented), plain: compiling(module) });
  const row = { work: 'Portable mode, compiling on Wasmer', module: 'SQLite', beside: 'The module as it was built' };
  return [{ ...row, ours: ours.seconds, peer: plain.seconds, unit: 's', target: 4 }];
}
