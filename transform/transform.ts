import { parseMap } from '../src/map/parse.js';
import type { ParsedMap } from '../src/map/parsed.js';
import type { OffsetMap } from '../src/map/types.js';
import { selectModule } from '../src/read/wasm/component.js';
import { DebugOutput } from '../writer/debug-output.js';
import { buildImage } from './image.js';
import type { TransformOptions } from './options.js';
import type { Report } from './report.js';
import { type Coverage, Translator } from './translator.js';

export interface TransformResult {
  /** An ELF file with DWARF 5, symbols and unwind rows, laid out for the GDB JIT interface. */
  elf: Uint8Array;
  report: Report;
}

/** @internal */
export function translateImage(translator: Translator, map: ParsedMap, coverage: Coverage = 'whole'): TransformResult {
  const output = new DebugOutput(undefined, false, translator.form.flat?.addressSize);
  const report = translator.translateParsed(map, output, coverage);
  return { elf: buildImage(map, output), report };
}

/** Rewrites a module's debug information for the native code that the map describes. Bad input is an `InputError`. */
export function transform(module: Uint8Array, map: OffsetMap, options: TransformOptions = {}): TransformResult {
  options.onProgress?.('reading the map and the module');
  const parsed = parseMap(map);
  const core = selectModule(module, options.module ?? parsed.moduleIndex);
  return translateImage(new Translator(core, options), parsed);
}
