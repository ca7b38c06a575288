import { mergeReports, type Report } from '../../transform/report.js';
import { Translator } from '../../transform/translator.js';
import { DebugOutput } from '../../writer/debug-output.js';
import type { DraftMap } from '../map/draft.js';
import { parseMap } from '../map/parse.js';
import type { OffsetMap } from '../map/types.js';
import { Pieces } from '../native/pieces.js';
import { selectModule } from '../read/wasm/component.js';
import type { AttachOptions, Delivery, DeliveryInPieces, Derivation } from './adapter.js';
import { derive, moduleIndexOf } from './derive.js';

export interface AttachResult extends Delivery {
  /** The compiler that made the artifact: `wasmtime`, `wasm2c`, `wavm` or `llvm`; or `map`, where one was given. */
  engine: string;
  report: Report;
}

/** @internal */
export type AttachedInPieces = Omit<AttachResult, 'artifact'> & DeliveryInPieces & Partial<Pick<Derivation, 'maps'>>;

function translate(translator: Translator, map: OffsetMap | DraftMap, out: DebugOutput): Report {
  const hasSource = (index: number): boolean => translator.program.describeFunction(index) !== undefined;
  const parsed = parseMap(map, Array.isArray(map.functions) ? undefined : map.functions(hasSource));
  return translator.translateParsed(parsed, out, 'whole');
}

/** @internal The artifact that this gives may share memory with `compiled`. */
export async function attachInPieces(
  wasm: Uint8Array,
  compiled: Uint8Array,
  options: AttachOptions,
): Promise<AttachedInPieces> {
  options.onProgress?.("reading the compiler's output");
  const { engine, modules, maps, parsed, isLinkable, notes, existing, deliver } = await derive(wasm, compiled, options);
  if (options.module !== undefined) selectModule(wasm, options.module);
  const out = new DebugOutput(existing, isLinkable);
  const translatorOf = (index: number | undefined): Translator =>
    new Translator(selectModule(wasm, options.module ?? index), options);
  const reports = parsed
    ? [translatorOf(parsed.moduleIndex).translateParsed(parsed, out, 'whole')]
    : maps
        .filter((map) => (options.module ?? moduleIndexOf(map)) === moduleIndexOf(map))
        .map((map) => translate(new Translator(modules[moduleIndexOf(map)], options), map, out));
  const report = mergeReports(reports);
  report.notes.push(...notes);
  return { ...(await deliver(out.sections(), out.symbols)), engine, report, maps };
}

/** What an ahead-of-time compiler made of a module, with source-level DWARF in it. The inputs are not changed. */
export async function attach(
  wasm: Uint8Array,
  compiled: Uint8Array,
  options: AttachOptions = {},
): Promise<AttachResult> {
  const { artifact, maps: _, ...result } = await attachInPieces(wasm, compiled, options);
  return { ...result, artifact: artifact instanceof Pieces ? artifact.join() : artifact };
}
