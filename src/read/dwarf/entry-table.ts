import { resized } from '../column.js';
import { hex, tolerate } from '../errors.js';
import { Attributes } from './attributes.js';
import { skipValues } from './forms.js';
import type { Unit } from './unit.js';

/** Real programs stay under 100; the limit keeps recursive consumers within the call stack. */
export const MAX_DEPTH = 500;
const TYPICAL_ENTRY_SIZE = 8;

/** The tree of a unit's entries, as arrays indexed in file order. The root is entry 0. */
export class EntryTable {
  count = 0;
  offsets: Uint32Array;
  tags: Uint16Array;
  /** -1 for the root. */
  parents: Int32Array;
  /** One past the entry's last descendant: its next sibling, if it has one. */
  ends: Uint32Array;
  /** Why the entries after the last one here could not be read. */
  damage: string | undefined = undefined;

  constructor(unit: Unit) {
    const capacity = Math.ceil((unit.end - unit.firstEntry) / TYPICAL_ENTRY_SIZE) + 1;
    this.offsets = new Uint32Array(capacity);
    this.tags = new Uint16Array(capacity);
    this.parents = new Int32Array(capacity);
    this.ends = new Uint32Array(capacity);
    tolerate(
      () => this.scan(unit),
      (error) => {
        this.damage = error.message;
      },
    );
    for (let open = this.count - 1; open >= 0; open = this.parents[open]) this.ends[open] ||= this.count;
  }

  /** The entry that starts at a section offset, or -1. */
  indexAt(offset: number): number {
    const { offsets } = this;
    for (let low = 0, high = this.count; low < high; ) {
      const middle = (low + high) >>> 1;
      if (offsets[middle] === offset) return middle;
      if (offsets[middle] < offset) low = middle + 1;
      else high = middle;
    }
    return -1;
  }

  private scan(unit: Unit): void {
    const { cursor, abbreviations } = unit;
    cursor.pos = unit.firstEntry;
    let parent = -1;
    let depth = 0;
    do {
      const offset = cursor.pos;
      const code = cursor.uleb();
      if (code === 0 && parent >= 0) {
        this.ends[parent] = this.count;
        parent = this.parents[parent];
        depth--;
        continue;
      }
      const abbreviation = abbreviations[code] ?? cursor.fail(`unknown abbreviation code ${code}`, offset);
      if (abbreviation.isUnit !== parent < 0)
        cursor.fail(`an entry with tag ${hex(abbreviation.tag)} cannot be here`, offset);
      if (abbreviation.fixedSize >= 0) cursor.skip(abbreviation.fixedSize);
      else if (abbreviation.hasIndirect) new Attributes().read(unit, offset);
      else skipValues(cursor, abbreviation.layouts);

      if (depth === MAX_DEPTH) cursor.fail(`entries are nested more than ${MAX_DEPTH} deep`, offset);
      if (this.count === this.offsets.length) this.grow();
      const index = this.count++;
      this.offsets[index] = offset;
      this.tags[index] = abbreviation.tag;
      this.parents[index] = parent;
      if (abbreviation.hasChildren) {
        parent = index;
        depth++;
      } else this.ends[index] = index + 1;
    } while (parent >= 0 && !cursor.done);
  }

  private grow(): void {
    const capacity = this.count * 2;
    this.offsets = resized(this.offsets, capacity);
    this.tags = resized(this.tags, capacity);
    this.parents = resized(this.parents, capacity);
    this.ends = resized(this.ends, capacity);
  }
}
