import { InputError } from '../../src/read/errors.js';
import type { SourceMap } from '../../src/read/source-map.js';
import { InstructionReader, OP } from '../../src/read/wasm/instructions.js';
import type { WasmModule } from '../../src/read/wasm/module.js';
import { functionNames, withoutFolders } from '../../src/read/wat/identifiers.js';
import type { Row, SyntheticFunction, SyntheticUnit } from './model.js';

/** Nothing else ties a source map to a module. In another build's map, about half the offsets miss an instruction. */
const MAX_STRAY_SHARE = 0.1;

function rowOf([, file, line, column]: SourceMap['segments'][number], offset: number): Row {
  if (file === undefined || line === undefined || column === undefined) return { offset, file: 0, line: 0, column: 0 };
  return { offset, file, line: line + 1, column: column + 1 };
}

function* mappedFunctions(module: WasmModule, { segments }: SourceMap): Generator<SyntheticFunction> {
  const names = functionNames(module);
  const codeStart = module.codeStart - module.fileOffset;
  const offsetOf = (index: number): number => (segments[index]?.[0] ?? Infinity) - codeStart;
  let [next, strays, previousEnd] = [0, 0, 0];
  for (const body of module.bodies) {
    const reader = new InstructionReader(module, body);
    let entry: Row | undefined;
    for (; offsetOf(next) < reader.nextOffset; next++) {
      if (offsetOf(next) < previousEnd) strays++;
      // One at the size field may only be the end of the body before.
      else if (offsetOf(next) >= body.start) entry = rowOf(segments[next], body.start);
    }
    const rows: Row[] = [];
    for (let startsLoop = false; reader.next(); startsLoop ||= reader.opcode === OP.loop) {
      for (; offsetOf(next) < reader.offset; next++) strays++;
      for (; offsetOf(next) === reader.offset; next++) {
        rows.push({ ...rowOf(segments[next], reader.offset), startsLoop });
        startsLoop = false;
      }
    }
    previousEnd = body.end;
    const first = rows.findIndex(({ line }) => line > 0);
    if (first < 0) continue;
    const declaration = entry?.line ? entry : rows[first];
    yield { body, name: withoutFolders(names[body.index]), declaration, rows: rows.slice(first) };
  }
  while (offsetOf(next) === previousEnd) next++;
  strays += segments.length - next;
  if (strays > segments.length * MAX_STRAY_SHARE) {
    throw new InputError(
      `it belongs to another build: ${strays} of its ${segments.length} offsets are no instruction's`,
    );
  }
}

export function unitFromSourceMap(module: WasmModule, map: SourceMap): SyntheticUnit {
  const files = map.sources.map((path, index) => ({ path, text: map.contents[index] }));
  return { producer: 'redwarf, from a source map', files, functions: mappedFunctions(module, map), showsStack: false };
}
