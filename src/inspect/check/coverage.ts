import { NO_INSTRUCTION } from '../../map/packed.js';
import type { ParsedMap } from '../../map/parsed.js';
import { type LineTable, ROW } from '../../read/dwarf/lines.js';
import type { Body, WasmModule } from '../../read/wasm/module.js';
import type { SourceIndex } from '../lookup/source-index.js';
import type { Coverage } from './types.js';

/** A statement runs from its `is_stmt` row to the next one, or until the line changes. */
function statementEnd({ count, addresses, flags, lines, files }: LineTable, row: number): number {
  let next = row + 1;
  const continues = (): boolean =>
    (flags[next] & (ROW.statement | ROW.endSequence)) === 0 && lines[next] === lines[row] && files[next] === files[row];
  while (next < count && continues()) next++;
  return addresses[Math.min(next, count - 1)];
}

/** A byte for each code offset: 1 where a pair names it. */
function mappedOffsets(map: ParsedMap, module: WasmModule): Uint8Array {
  const mapped = new Uint8Array(module.code.length);
  for (const { offsets } of map.functions) {
    for (const offset of offsets.wasm) if (offset !== NO_INSTRUCTION && offset < mapped.length) mapped[offset] = 1;
  }
  return mapped;
}

export function codeCoverage(map: ParsedMap, index: SourceIndex): Coverage {
  const { module } = index;
  const indices = map.functions.flatMap(({ index, inlines }) => [index, ...inlines.map((inline) => inline.function)]);
  const compiled = new Set<Body | undefined>(indices.flatMap((each) => module.body(each) ?? []));
  const mapped = mappedOffsets(map, module);
  const counted = new Uint8Array(mapped.length);
  const statements = { covered: 0, total: 0 };
  for (const table of index.units.flatMap((unit) => index.lineTable(unit) ?? [])) {
    for (let row = 0; row < table.count; row++) {
      if (!(table.flags[row] & ROW.statement) || table.lines[row] === 0) continue;
      const [from, to] = [table.addresses[row], statementEnd(table, row)];
      if (from === to || counted[from] || !compiled.has(module.bodyAt(from))) continue;
      counted[from] = 1;
      statements.total++;
      if (mapped.subarray(from, to).includes(1)) statements.covered++;
    }
  }
  return { functions: { covered: compiled.size, total: module.bodies.length }, statements };
}
