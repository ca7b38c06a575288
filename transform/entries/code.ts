import { DW_AT, DW_FORM } from '../../src/read/dwarf/constants.js';
import type { NativeOffset } from '../../src/read/offsets.js';
import type { DebugOutput } from '../../writer/debug-output.js';
import type { EntryBuilder } from '../../writer/entry-builder.js';
import { writeRangeList } from '../../writer/lists.js';
import { firstEndingAfter, type Ranges } from '../ranges.js';
import { EXTRA } from './plan.js';

/** Writes the attributes that give an entry's native code. */
export class CodeWriter {
  constructor(
    private readonly output: DebugOutput,
    private readonly unitBase: number,
  ) {}

  extrasFor(ranges: Ranges): number {
    return ranges.length === 2 ? EXTRA.lowPc | EXTRA.highPc : EXTRA.ranges;
  }

  /** The same for an entry that has no original. These must be its last attributes. */
  declare(entry: EntryBuilder, ranges: Ranges): void {
    if (ranges.length > 2) entry.add(DW_AT.ranges, DW_FORM.sec_offset);
    else {
      entry.add(DW_AT.low_pc, DW_FORM.addr);
      entry.add(DW_AT.high_pc, DW_FORM.udata);
    }
  }

  /** `ranges` count from `base`. GDB enters a scope at its first range, so the one that holds `entry` goes first. */
  write(base: number, ranges: Ranges, entry: NativeOffset | undefined): void {
    const { output } = this;
    if (ranges.length === 2) {
      output.info.address(base + ranges[0]).uleb(ranges[1] - ranges[0]);
      return;
    }
    const first = entry === undefined ? 0 : firstEndingAfter(ranges, entry);
    const ordered = first === 0 ? ranges : [...ranges.slice(first), ...ranges.slice(0, first)];
    output.info.u32(writeRangeList(output.lists('.debug_rnglists'), ordered, base - this.unitBase));
  }
}
