import { describeModule } from '../../../transform/describe.js';
import { ArtifactSymbols } from '../../map/artifact-symbols.js';
import { parseMap } from '../../map/parse.js';
import { MadeUpSymbols } from '../../map/symbols.js';
import type { ArtifactMap } from '../../map/types.js';
import { isElf } from '../../read/elf/codec.js';
import { ElfReader } from '../../read/elf/reader.js';
import { InputError } from '../../read/errors.js';
import { selectModule } from '../../read/wasm/component.js';
import { InstructionStarts } from '../instruction-starts.js';
import type { SourceOptions } from '../options.js';
import { coverageOf } from './coverage.js';
import { findMistakes } from './findings.js';
import { originHints } from './hints.js';
import type { Check, FindingKind } from './types.js';

export interface CheckOptions extends Omit<SourceOptions, 'prefixMap'> {
  /** The ELF file that the map describes, against which its symbols and addresses are held. */
  artifact?: Uint8Array;
}

/** `transform` refuses a map that has one of these. */
const FATAL: FindingKind[] = ['wrong-module', 'no-body', 'offset-outside-code', 'overlap', 'unknown-part-of'];

/** Holds an offset map against its module. It throws only where a file or the map's shape is wrong. */
export function check(bytes: Uint8Array, offsetMap: ArtifactMap, options: CheckOptions = {}): Check {
  const { artifact } = options;
  if (artifact && !isElf(artifact)) throw new InputError('not an ELF file', 'artifact');
  const symbols = artifact && new ArtifactSymbols(new ElfReader(artifact, 'artifact'));
  const map = parseMap(offsetMap, undefined, symbols ?? new MadeUpSymbols());
  const module = selectModule(bytes, options.module ?? map.moduleIndex);
  const starts = new InstructionStarts(module);
  const findings = findMistakes(map, module, starts, symbols?.misfits ?? []);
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
