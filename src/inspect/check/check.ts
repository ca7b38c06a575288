import { parseMap } from '../../map/parse.js';
import type { OffsetMap } from '../../map/types.js';
import { selectModule } from '../../read/wasm/component.js';
import { InstructionStarts } from '../instruction-starts.js';
import { SourceIndex } from '../lookup/source-index.js';
import type { SourceOptions } from '../options.js';
import { codeCoverage } from './coverage.js';
import { findMistakes } from './findings.js';
import { originHints } from './hints.js';
import type { Check } from './types.js';

export type CheckOptions = Omit<SourceOptions, 'prefixMap'>;

/** Holds an offset map against its module. It throws only where the module or the map's shape is wrong. */
export function check(bytes: Uint8Array, offsetMap: OffsetMap, options: CheckOptions = {}): Check {
  const map = parseMap(offsetMap);
  const module = selectModule(bytes, options.module ?? map.moduleIndex);
  const starts = new InstructionStarts(module);
  const findings = findMistakes(map, module, starts);
  const index = new SourceIndex(module, options);
  const coverage = codeCoverage(map, index);
  const damage = [...index.damage];
  const ok = options.strict
    ? findings.length + damage.length === 0
    : findings.every(({ severity }) => severity !== 'error');
  return { ok, hints: originHints(map, module, starts), findings, coverage, damage };
}
