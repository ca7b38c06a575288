import { ANY_NUMBER, pushed } from '../column.js';
import type { Cursor } from '../cursor.js';
import { DW_FORM, DW_LLE, DW_RLE } from './constants.js';
import type { Unit } from './unit.js';

/** One expression, at `bytes[start, end)`, and the code `[from, to)` over which it holds. */
export interface LocationEntry {
  bytes: Uint8Array;
  start: number;
  end: number;
  from: number;
  to: number;
}

/** Range list entries are location list entries without `default_location`, which shifts the later numbers. */
function asLocationKind(rangeKind: number): number {
  return rangeKind >= DW_RLE.base_address ? rangeKind + 1 : rangeKind;
}

/** Steps through a range or location list of any version. */
class ListWalker {
  from = ANY_NUMBER;
  to = ANY_NUMBER;
  /** False for an entry that is empty, backwards or in code that the linker dropped. */
  live = false;
  private base = ANY_NUMBER;
  private baseIsLive: boolean;

  constructor(
    private readonly unit: Unit,
    readonly cursor: Cursor,
  ) {
    this.base = unit.bases.address;
    this.baseIsLive = this.base === 0 || unit.dwarf.isLive(this.base);
  }

  /** DWARF 2 to 4: pairs of addresses. */
  nextPair(): boolean {
    const { cursor } = this;
    const size = this.unit.addressSize;
    const allOnes = size === 4 ? 0xffffffff : 2 ** 64;
    for (;;) {
      const start = cursor.pos;
      const from = cursor.uint(size);
      const to = cursor.uint(size);
      if (from === 0 && to === 0) return false;
      // A double cannot tell a 64-bit -1, which selects a base, from the tombstone -2.
      if (from !== allOnes || cursor.bytes[start] !== 0xff) return this.relative(from, to);
      this.rebase(to);
    }
  }

  /** DWARF 5, and the GNU split form that came before it: entries that start with their kind. */
  nextKind(isRangeList: boolean): boolean {
    const { cursor, unit } = this;
    for (;;) {
      const kind = isRangeList ? asLocationKind(cursor.u8()) : cursor.u8();
      if (kind === DW_LLE.offset_pair) return this.relative(cursor.uleb(), cursor.uleb());
      if (kind === DW_LLE.end_of_list) return false;
      if (kind === DW_LLE.default_location) return this.set(0, Infinity, true);
      if (kind === DW_LLE.base_addressx) this.rebase(unit.indexedAddress(cursor.uleb()));
      else if (kind === DW_LLE.base_address) this.rebase(cursor.uint(unit.addressSize));
      else if (kind <= DW_LLE.start_length) return this.absolute(kind);
      else cursor.fail(`unknown kind of list entry ${kind}`, cursor.pos - 1);
    }
  }

  private absolute(kind: number): true {
    const { cursor, unit } = this;
    const indexed = kind <= DW_LLE.startx_length;
    const address = (): number => (indexed ? unit.indexedAddress(cursor.uleb()) : cursor.uint(unit.addressSize));
    const from = address();
    const hasLength = kind === DW_LLE.startx_length || kind === DW_LLE.start_length;
    const to = hasLength ? from + (unit.version < 5 ? cursor.u32() : cursor.uleb()) : address();
    return this.set(from, to, unit.dwarf.isLive(from));
  }

  private rebase(base: number): void {
    this.base = base;
    this.baseIsLive = this.unit.dwarf.isLive(base);
  }

  private relative(from: number, to: number): true {
    const { base } = this;
    return this.set(base + from, base + to, this.baseIsLive && this.unit.dwarf.isLive(base + from));
  }

  private set(from: number, to: number, live: boolean): true {
    this.from = from;
    this.to = to;
    this.live = live && from < to;
    return true;
  }
}

function openIndexed(unit: Unit, section: string, base: number, index: number): Cursor {
  const cursor = unit.open(section, base + index * unit.offsetSize);
  cursor.pos = base + cursor.uint(unit.offsetSize);
  return cursor;
}

function openRanges(unit: Unit, form: number, value: number): Cursor {
  if (form === DW_FORM.rnglistx) return openIndexed(unit, '.debug_rnglists', unit.bases.ranges, value);
  if (unit.version >= 5) return unit.open('.debug_rnglists', value);
  return (unit.skeleton ?? unit).open('.debug_ranges', unit.bases.ranges + value);
}

/** The live ranges of a list, as flat `[from, to)` pairs. */
export function readRangeList(unit: Unit, form: number, value: number): number[] {
  const walker = new ListWalker(unit, openRanges(unit, form, value));
  const ranges: number[] = [];
  while (unit.version >= 5 ? walker.nextKind(true) : walker.nextPair()) {
    if (walker.live) ranges.push(walker.from + unit.dwarf.codeShift, walker.to + unit.dwarf.codeShift);
  }
  return ranges;
}

/** The live entries of a location list. */
export function readLocationList(unit: Unit, form: number, value: number): LocationEntry[] {
  const modern = unit.version >= 5;
  const cursor =
    form === DW_FORM.loclistx
      ? openIndexed(unit, '.debug_loclists', unit.bases.locations, value)
      : unit.open(modern ? '.debug_loclists' : '.debug_loc', value);
  const walker = new ListWalker(unit, cursor);
  let entries: LocationEntry[] = [];
  while (modern || unit.skeleton ? walker.nextKind(false) : walker.nextPair()) {
    const start = cursor.skip(modern ? cursor.uleb() : cursor.u16());
    if (walker.live)
      entries = pushed(entries, { bytes: cursor.bytes, start, end: cursor.pos, from: walker.from, to: walker.to });
  }
  return entries;
}
