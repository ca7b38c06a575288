import type { Cursor } from '../cursor.js';
import { Abbreviation, MAX_ATTRIBUTES } from './abbreviations.js';
import { DW_FORM } from './constants.js';
import { LAYOUT, layoutOf, readValue } from './forms.js';
import type { Unit } from './unit.js';

/** Past the end of any section, so that it fails as an offset. */
const WIDE = 0x3fffffff;

/** One entry's attributes, decoded by slot into arrays that are reused: the hot path's way to read entries. */
export class Attributes {
  abbreviation!: Abbreviation;
  /** See `readValue`. Small integers stay small integers here; any other number is `WIDE`, and `value` has it. */
  readonly values = new Int32Array(MAX_ATTRIBUTES);
  private readonly wideValues = new Float64Array(MAX_ATTRIBUTES);
  /** Where each attribute's encoding starts and ends in the unit's section. */
  readonly starts = new Uint32Array(MAX_ATTRIBUTES);
  readonly ends = new Uint32Array(MAX_ATTRIBUTES);
  private unit?: Unit;
  private offset = -1;

  /** Reads the entry at a section offset, unless it is the one that was read last. */
  read(unit: Unit, offset: number): this {
    if (offset === this.offset && unit === this.unit) return this;
    this.offset = -1;
    this.decode(unit, offset);
    this.unit = unit;
    this.offset = offset;
    return this;
  }

  value(slot: number): number {
    return this.values[slot] === WIDE ? this.wideValues[slot] : this.values[slot];
  }

  private store(slot: number, value: number): void {
    const isSmall = value >= 0 && value < WIDE;
    this.values[slot] = isSmall ? value : WIDE;
    if (!isSmall) this.wideValues[slot] = value;
  }

  forget(): void {
    this.unit = undefined;
  }

  private decode(unit: Unit, offset: number): this {
    const cursor = unit.cursor;
    cursor.pos = offset;
    const abbreviation = unit.abbreviations[cursor.uleb()] ?? cursor.fail('unknown abbreviation code', offset);
    if (abbreviation.hasIndirect) return this.readIndirect(unit, cursor, abbreviation);
    const { layouts, specs } = abbreviation;
    const { starts, ends } = this;
    for (let slot = 0; slot < layouts.length; slot++) {
      const layout = layouts[slot];
      starts[slot] = cursor.pos;
      this.store(slot, layout === 0 ? specs[slot].implicit : readValue(cursor, layout));
      ends[slot] = cursor.pos;
    }
    this.abbreviation = abbreviation;
    return this;
  }

  /** Gives the entry an abbreviation of its own that names the real forms, so that no consumer meets `indirect`. */
  private readIndirect(unit: Unit, cursor: Cursor, { tag, hasChildren, specs }: Abbreviation): this {
    const direct = specs.map((spec, slot) => {
      const form = spec.form === DW_FORM.indirect ? cursor.uleb() : spec.form;
      const layout = layoutOf(form, unit);
      if (layout === LAYOUT.indirect) cursor.fail('an indirect form names another');
      const implicit = form === DW_FORM.flag_present ? 1 : spec.implicit;
      this.starts[slot] = cursor.pos;
      this.store(slot, layout === 0 ? implicit : readValue(cursor, layout));
      this.ends[slot] = cursor.pos;
      return { name: spec.name, form, implicit };
    });
    this.abbreviation = new Abbreviation(tag, hasChildren, direct, unit);
    return this;
  }
}
