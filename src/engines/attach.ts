import { mergeReports, type Report } from '../../transform/report.js';
import { Translator } from '../../transform/translator.js';
import { DebugOutput } from '../../writer/debug-output.js';
import { selectModule } from '../read/wasm/component.js';
import type { AttachOptions, Delivery } from './adapter.js';
import { derive, moduleIndexOf } from './derive.js';

export interface AttachResult extends Delivery {
  /** The compiler that made the artifact: `wasmtime`, `wasm2c`, `wavm` or `llvm`. */
  engine: string;
  report: Report;
}

/** What an ahead-of-time compiler made of a module, with source-level DWARF in it. The inputs are not changed. */
export async function attach(
  wasm: Uint8Array,
  compiled: Uint8Array,
  options: AttachOptions = {},
): Promise<AttachResult> {
  options.onProgress?.("reading the compiler's output");
  const { engine, modules, maps, notes, existing, deliver } = await derive(wasm, compiled, options);
  if (options.module !== undefined) selectModule(wasm, options.module);
  const out = new DebugOutput(existing);
  const reports = maps
    .filter((map) => (options.module ?? moduleIndexOf(map)) === moduleIndexOf(map))
    .map((map) => new Translator(modules[moduleIndexOf(map)], options).translate(map, out));
  const report = mergeReports(reports);
  report.notes.push(...notes);
  return { ...(await deliver(out.sections(), out.symbols)), engine, report };
}
