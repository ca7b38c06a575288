import { resized } from '../column.js';
import { tolerate } from '../errors.js';
import { floorIndex } from '../search.js';
import { DW_LNE, DW_LNS } from './constants.js';
import { type LineHeader, readOldFile } from './line-header.js';

export const ROW = { statement: 1, prologueEnd: 2, epilogueBegin: 4, endSequence: 8 } as const;
const TYPICAL_ROW_SIZE = 4;

/** The live rows of one line program, as columns sorted by address. */
export class LineTable {
  count = 0;
  addresses: Float64Array | Uint32Array;
  files: Uint32Array;
  lines: Uint32Array;
  columns: Uint32Array;
  discriminators: Uint32Array;
  /** `ROW` bits. */
  flags: Uint8Array;
  /** Why the rest of the program could not be read. */
  damage: string | undefined = undefined;
  /** How many times a sequence set its address anew. Compilers do it once; Binaryen does it for every row. */
  addressResets = 0;

  constructor(readonly header: LineHeader) {
    const capacity = Math.ceil((header.programEnd - header.programStart) / TYPICAL_ROW_SIZE) + 1;
    this.addresses = new (header.unit.input === 'module' ? Uint32Array : Float64Array)(capacity);
    this.files = new Uint32Array(capacity);
    this.lines = new Uint32Array(capacity);
    this.columns = new Uint32Array(capacity);
    this.discriminators = new Uint32Array(capacity);
    this.flags = new Uint8Array(capacity);
    tolerate(
      () => this.run(),
      (error) => {
        this.damage = error.message;
        // An unfinished sequence has no end, so its last row would claim all later code.
        if (this.count > 0) this.flags[this.count - 1] = ROW.endSequence;
      },
    );
    this.sort();
  }

  /** The row that describes an address, or -1. */
  rowAt(address: number): number {
    const row = floorIndex(this.addresses, address, 0, this.count);
    return row >= 0 && (this.flags[row] & ROW.endSequence) === 0 ? row : -1;
  }

  /** DWARF 5, section 6.2.5. */
  private run(): void {
    const { unit, opcodeBase, lineBase, lineRange, minimumInstructionLength: step, operandCounts } = this.header;
    const { programStart, programEnd } = this.header;
    const cursor = unit.open('.debug_line', programStart).limit(programEnd - programStart);
    const initialFlags = this.header.defaultIsStatement ? ROW.statement : 0;
    let [address, file, line, column, discriminator, flags] = [0, 1, 1, 0, 0, initialFlags];
    let live = unit.dwarf.isLive(0);
    let started = false;
    let firstRow = 0;
    const { misfitOf } = unit.skeleton ?? unit;

    while (!cursor.done) {
      const opcode = cursor.u8();
      if (opcode >= opcodeBase) {
        address += (((opcode - opcodeBase) / lineRange) | 0) * step;
        line += lineBase + ((opcode - opcodeBase) % lineRange);
      } else if (opcode === 0) {
        const length = cursor.uleb();
        const start = cursor.skip(length);
        if (length === 0) continue;
        cursor.pos = start;
        const extended = cursor.u8();
        if (extended === DW_LNE.set_address) {
          address = cursor.uint(Math.min(length - 1, 8));
          live = unit.dwarf.isLive(address);
          address += unit.dwarf.codeShift;
          if (started) this.addressResets++;
        } else if (extended === DW_LNE.set_discriminator) discriminator = cursor.uleb();
        else if (extended === DW_LNE.define_file) this.header.files.push(readOldFile(cursor, cursor.cString()));
        cursor.pos = start + length;
        if (extended !== DW_LNE.end_sequence) continue;
        flags = ROW.endSequence;
      } else if (opcode !== DW_LNS.copy) {
        if (opcode === DW_LNS.set_column) column = cursor.uleb();
        else if (opcode === DW_LNS.negate_stmt) flags ^= ROW.statement;
        // Old Binaryen wrote negative advances as unsigned 32-bit numbers.
        else if (opcode === DW_LNS.advance_line) line = (line + cursor.sleb()) | 0;
        else if (opcode === DW_LNS.advance_pc) address += cursor.uleb() * step;
        else if (opcode === DW_LNS.const_add_pc) address += (((255 - opcodeBase) / lineRange) | 0) * step;
        else if (opcode === DW_LNS.set_file) file = cursor.uleb();
        else if (opcode === DW_LNS.set_prologue_end) flags |= ROW.prologueEnd;
        else if (opcode === DW_LNS.set_epilogue_begin) flags |= ROW.epilogueBegin;
        else if (opcode === DW_LNS.fixed_advance_pc) address += cursor.u16();
        else for (let i = 0; i < operandCounts[opcode - 1]; i++) cursor.uleb();
        continue;
      }

      if (live && unit.dwarf.isLive(address)) {
        if (flags === ROW.endSequence && started) this.dropEmptyRows(address);
        if (this.count === this.flags.length) this.grow();
        const row = this.count++;
        this.addresses[row] = address;
        this.files[row] = file;
        this.lines[row] = Math.max(line, 0);
        this.columns[row] = column;
        this.discriminators[row] = discriminator;
        this.flags[row] = flags;
      }
      discriminator = 0;
      started = flags !== ROW.endSequence;
      if (started) flags &= ROW.statement;
      else {
        if (this.count > firstRow && misfitOf?.(this.addresses[firstRow], address)) this.count = firstRow;
        firstRow = this.count;
        [address, file, line, column, flags, live] = [0, 1, 1, 0, initialFlags, unit.dwarf.isLive(0)];
      }
    }
  }

  /** A row at the very end of its sequence covers nothing, and once sorted would cover what follows. */
  private dropEmptyRows(end: number): void {
    const isEmpty = (row: number): boolean => this.addresses[row] === end && this.flags[row] !== ROW.endSequence;
    while (this.count > 0 && isEmpty(this.count - 1)) this.count--;
  }

  private grow(): void {
    const capacity = this.count * 2;
    this.addresses = resized(this.addresses, capacity);
    this.files = resized(this.files, capacity);
    this.lines = resized(this.lines, capacity);
    this.columns = resized(this.columns, capacity);
    this.discriminators = resized(this.discriminators, capacity);
    this.flags = resized(this.flags, capacity);
  }

  private sort(): void {
    const { addresses, flags, count } = this;
    // At one address, the end of a sequence comes before the start of the next.
    const compare = (a: number, b: number): number =>
      addresses[a] - addresses[b] || (flags[b] & ROW.endSequence) - (flags[a] & ROW.endSequence);
    // Sequences seldom overlap, so they can mostly be moved whole.
    const runs: [start: number, end: number][] = [];
    let isSorted = true;
    for (let row = 1, start = 0; row <= count; row++) {
      const descends = row < count && compare(row - 1, row) > 0;
      isSorted &&= !descends;
      if (row < count && !descends && flags[row - 1] !== ROW.endSequence) continue;
      runs.push([start, row]);
      start = row;
    }
    if (isSorted) return;
    runs.sort((a, b) => compare(a[0], b[0]));
    const areApart = runs.every(([start], i) => i === 0 || compare(runs[i - 1][1] - 1, start) < 0);
    const order = areApart ? [] : Array.from({ length: count }, (_, row) => row).sort(compare);
    for (const column of [addresses, this.files, this.lines, this.columns, this.discriminators, flags]) {
      const unsorted = column.slice(0, count);
      for (let row = 0; row < order.length; row++) column[row] = unsorted[order[row]];
      for (let run = 0, row = 0; areApart && run < runs.length; row += runs[run][1] - runs[run++][0])
        column.set(unsorted.subarray(runs[run][0], runs[run][1]), row);
    }
  }
}
