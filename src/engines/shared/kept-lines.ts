import type { ByteWriter } from '../../../writer/bytes.js';
import { writeDiscriminator } from '../../../writer/lines.js';
import type { SectionEdit } from '../../native/section-edit.js';
import { DW_AT, DW_LNE, DW_LNS } from '../../read/dwarf/constants.js';
import type { Entry } from '../../read/dwarf/entry.js';
import type { LineHeader } from '../../read/dwarf/line-header.js';
import { LineTable, ROW } from '../../read/dwarf/lines.js';
import type { Unit } from '../../read/dwarf/unit.js';
import { lowerBound } from '../../read/search.js';
import { normalize, pairsOf, type Ranges, subtract } from './ranges.js';

/** A function of the native DWARF, and its addresses. */
export interface Code {
  entry: Entry;
  ranges: Ranges;
}

interface Row {
  address: number;
  file: number;
  line: number;
  column: number;
  discriminator: number;
  flags: number;
}

function rowsIn(table: LineTable, from: number, to: number): Row[] {
  const { addresses, files, lines, columns, discriminators, flags, count } = table;
  const rows: Row[] = [];
  for (let row = lowerBound(addresses, from, 0, count); row < count && addresses[row] < to; row++) {
    rows.push({
      address: addresses[row],
      file: files[row],
      line: lines[row],
      column: columns[row],
      discriminator: discriminators[row],
      flags: flags[row],
    });
  }
  return rows;
}

/**
 * Rows that make `step` and `next` pass through a wrapper. GDB ignores line 0, and so returns into the middle of one
 * long line. LLDB sees only line 0, and steps on, as long as no one row covers the whole function.
 */
function passThrough(rows: Row[]): Row[] {
  const real = rows.filter(({ flags }) => !(flags & ROW.endSequence));
  const blank = real.map((row, index) => ({ ...row, line: 0, column: index, flags: ROW.statement }));
  return [...real.slice(0, 1), ...blank];
}

/** Uses the standard opcodes alone, which every header allows. */
function writeSequences(out: SectionEdit, header: LineHeader, rows: Row[], end: number): void {
  const initial = {
    address: 0,
    file: 1,
    line: 1,
    column: 0,
    discriminator: 0,
    flags: header.defaultIsStatement ? ROW.statement : 0,
  };
  let last: Row | undefined;
  for (const row of [...rows, { ...initial, address: end, flags: ROW.endSequence }]) {
    const ends = (row.flags & ROW.endSequence) !== 0;
    if (!last && ends) continue;
    if (!last || out.isLinkable) out.u8(0).u8(9).u8(DW_LNE.set_address).address(row.address);
    else out.u8(DW_LNS.advance_pc).uleb((row.address - last.address) / header.minimumInstructionLength);
    if (ends) out.u8(0).u8(1).u8(DW_LNE.end_sequence);
    else writeRow(out, row, last ?? initial);
    last = ends ? undefined : row;
  }
}

function writeRow(out: ByteWriter, row: Row, last: Row): void {
  if (row.file !== last.file) out.u8(DW_LNS.set_file).uleb(row.file);
  if (row.line !== last.line) out.u8(DW_LNS.advance_line).sleb(row.line - last.line);
  if (row.column !== last.column) out.u8(DW_LNS.set_column).uleb(row.column);
  if ((row.flags ^ last.flags) & ROW.statement) out.u8(DW_LNS.negate_stmt);
  if (row.flags & ROW.prologueEnd) out.u8(DW_LNS.set_prologue_end);
  if (row.flags & ROW.epilogueBegin) out.u8(DW_LNS.set_epilogue_begin);
  if (row.discriminator > 0) writeDiscriminator(out, row.discriminator);
  out.u8(DW_LNS.copy);
}

/** Appends a copy of the unit's line table that covers only `kept`. */
export function writeKeptLines(out: SectionEdit, unit: Unit, kept: Ranges, forwarders: Pick<Code, 'ranges'>[]): void {
  const header = unit.lineHeader;
  if (!header) return;
  const table = new LineTable(header);
  const start = out.beginLength();
  out.repeat((unit.root.number(DW_AT.stmt_list) ?? 0) + 4, header.programStart);
  const wrappers = forwarders.flatMap(({ ranges }) => ranges);
  for (const [from, to] of pairsOf(wrappers)) writeSequences(out, header, passThrough(rowsIn(table, from, to)), to);
  for (const [from, to] of pairsOf(subtract(kept, normalize(wrappers)))) {
    writeSequences(out, header, rowsIn(table, from, to), to);
  }
  out.endLength(start);
}
