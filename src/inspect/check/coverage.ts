import { Translator } from '../../../transform/translator.js';
import { DebugOutput } from '../../../writer/debug-output.js';
import type { ParsedMap } from '../../map/parsed.js';
import type { DebugInfo } from '../../read/dwarf/load.js';
import type { WasmModule } from '../../read/wasm/module.js';
import type { Coverage } from './types.js';

/** Translates the map and keeps only the counts, so that they are those of `transform`'s report. */
export function coverageOf(map: ParsedMap, module: WasmModule, debugInfo: DebugInfo): Coverage {
  const translator = new Translator(module, {}, { ...debugInfo, problems: [] });
  const { lines, variables, losses } = translator.translateParsed(map, new DebugOutput(), 'whole');
  const compiled = new Set(map.functions.map(({ index }) => index));
  return {
    functions: { covered: compiled.size, total: module.bodies.length },
    statements: { covered: lines.kept, total: lines.kept + lines.lost },
    variables: { covered: variables.kept, total: variables.kept + variables.lost },
    losses: losses
      .filter(({ harmful }) => harmful)
      .map(({ reason, description, count }) => ({ reason, description, count })),
  };
}
