import { DW_LLE, DW_RLE } from '../src/read/dwarf/constants.js';
import type { SectionWriter } from './section.js';

// In a linkable section, the base that lists count from is the origin.

/** Writes flat `[from, to)` pairs, each moved by `shift` to count from the unit's base. Returns the list's offset. */
export function writeRangeList(section: SectionWriter, ranges: readonly number[], shift: number): number {
  const offset = section.length;
  for (let i = 0; i < ranges.length; i += 2) {
    const from = ranges[i] + shift;
    const to = ranges[i + 1] + shift;
    if (section.isLinkable) section.u8(DW_RLE.start_end).address(from).address(to);
    else section.u8(DW_RLE.offset_pair).uleb(from).uleb(to);
  }
  section.u8(DW_RLE.end_of_list);
  return offset;
}

/** Starts a location list entry whose range counts from the current base. Its expression follows. */
export function writeLocationRange(section: SectionWriter, from: number, to: number): SectionWriter {
  if (section.isLinkable) return section.u8(DW_LLE.start_end).address(from).address(to);
  return section.u8(DW_LLE.offset_pair).uleb(from).uleb(to);
}

export function writeCountedExpression(section: SectionWriter, expression: SectionWriter): SectionWriter {
  return section.uleb(expression.length).append(expression);
}
