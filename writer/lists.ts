import { DW_LLE, DW_RLE } from '../src/read/dwarf/constants.js';
import type { SectionWriter } from './section.js';

/** Writes flat `[from, to)` pairs, each moved by `shift` to count from the unit's base. Returns the list's offset. */
export function writeRangeList(section: SectionWriter, ranges: readonly number[], shift: number): number {
  const offset = section.length;
  for (let i = 0; i < ranges.length; i += 2) {
    section
      .u8(DW_RLE.offset_pair)
      .uleb(ranges[i] + shift)
      .uleb(ranges[i + 1] + shift);
  }
  section.u8(DW_RLE.end_of_list);
  return offset;
}

/** Starts a location list entry whose range counts from the current base. Its expression follows. */
export function writeLocationRange(section: SectionWriter, from: number, to: number): SectionWriter {
  return section.u8(DW_LLE.offset_pair).uleb(from).uleb(to);
}

export function writeCountedExpression(section: SectionWriter, expression: SectionWriter): SectionWriter {
  return section.uleb(expression.length).append(expression);
}
