import { describeModule } from '../../../transform/describe.js';
import { parseMap } from '../../map/parse.js';
import type { OffsetMap } from '../../map/types.js';
import { selectModule } from '../../read/wasm/component.js';
import { InstructionStarts } from '../instruction-starts.js';
import type { SourceOptions } from '../options.js';
import { coverageOf } from './coverage.js';
import { findMistakes } from './findings.js';
import { originHints } from './hints.js';
import type { Check, FindingKind } from './types.js';

export type CheckOptions = Omit<SourceOptions, 'prefixMap'>;

/** `transform` refuses a map that has one of these. */
const FATAL: FindingKind[] = ['wrong-module', 'no-body', 'offset-outside-code', 'overlap', 'unknown-part-of'];

/** Holds an offset map against its module. It throws only where the module or the map's shape is wrong. */
export function check(bytes: Uint8Array, offsetMap: OffsetMap, options: CheckOptions = {}): Check {
  const map = parseMap(offsetMap);
  const module = selectModule(bytes, options.module ?? map.moduleIndex);
  const starts = new InstructionStarts(module);
  const findings = findMistakes(map, module, starts);
  const debugInfo = describeModule(module, options);
  const damage = debugInfo.problems.map(({ detail }) => detail);
  const hasErrors = findings.some(({ severity }) => severity === 'error');
  return {
    ok: options.strict ? findings.length + damage.length === 0 : !hasErrors,
    hints: [...originHints(map, module, starts), ...(debugInfo.warnings ?? []).map(({ text }) => text)],
    findings,
    ...(!findings.some(({ kind }) => FATAL.includes(kind)) && { coverage: coverageOf(map, module, debugInfo) }),
    damage,
  };
}
