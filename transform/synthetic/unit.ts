import { DW_AT, DW_LANG, DW_TAG } from '../../src/read/dwarf/constants.js';
import { Dwarf } from '../../src/read/dwarf/dwarf.js';
import type { Unit } from '../../src/read/dwarf/unit.js';
import type { WasmModule } from '../../src/read/wasm/module.js';
import { attribute } from '../../writer/attributes.js';
import { DebugOutput } from '../../writer/debug-output.js';
import { EntryBuilder } from '../../writer/entry-builder.js';
import { LINE_FLAG, LineWriter } from '../../writer/lines.js';
import { writeRangeList } from '../../writer/lists.js';
import { Describer } from './entries.js';
import type { SyntheticFunction, SyntheticUnit } from './model.js';

/** A statement starts where the line changes: a line of nested expressions is then one step and one breakpoint. */
function writeRows(lines: LineWriter, { body, declaration, rows }: SyntheticFunction, files: number[]): void {
  lines.beginSequence(body.start);
  lines.position(files[declaration.file], declaration.column, 0);
  lines.row(0, declaration.line, LINE_FLAG.statement);
  rows.forEach(({ offset, file, line, column, startsLoop }, index) => {
    const before = rows[index - 1];
    const starts = line > 0 && (startsLoop || line !== before?.line || file !== before.file);
    lines.position(files[file], column, 0);
    lines.row(offset - body.start, line, (starts ? LINE_FLAG.statement : 0) | (before ? 0 : LINE_FLAG.prologueEnd));
  });
  lines.endSequence(body.end - body.start);
}

/** Ordinary Wasm DWARF for code that has none, so that nothing downstream needs a special case. */
export function synthesize(module: WasmModule, { producer, files, functions, showsStack }: SyntheticUnit): Unit[] {
  if (files.length === 0) return [];
  const out = new DebugOutput();
  const sources = files.map(({ path, text }) => ({ directory: '', name: path, source: text }));
  // Compilers list their standard library first.
  const primary = sources.find(({ name }) => !name.includes('~lib/')) ?? sources[0];
  const lines = new LineWriter(out.line, '', primary);
  const fileIndices = sources.map((source) => lines.fileIndex(source));
  const described: SyntheticFunction[] = [];
  for (const next of functions) {
    writeRows(lines, next, fileIndices);
    described.push({
      ...next,
      rows: [],
      declaration: { ...next.declaration, file: fileIndices[next.declaration.file] },
    });
  }
  if (described.length === 0) return [];
  lines.finish();

  const start = out.beginUnit();
  const ranges = described.flatMap(({ body }) => [body.start, body.end]);
  const root = new EntryBuilder(out, DW_TAG.compile_unit).string(DW_AT.producer, producer);
  root.string(DW_AT.name, primary.name).add(attribute.sectionOffset(DW_AT.stmt_list, 0));
  root.number(DW_AT.language, DW_LANG.C99);
  root.add(attribute.sectionOffset(DW_AT.ranges, writeRangeList(out.lists('.debug_rnglists'), ranges, 0))).write(true);
  const describer = new Describer(out, module);
  describer.addGlobals();
  for (const next of described) describer.addFunction(next, showsStack);
  out.info.u8(0);
  out.endUnit(start);
  return new Dwarf(new Map(out.sections().map(({ name, bytes }) => [name, bytes]))).units;
}
