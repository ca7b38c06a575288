import { Abbreviation, MAX_ATTRIBUTES } from './abbreviations.js';
import { DW_FORM } from './constants.js';
import { LAYOUT, layoutOf, readValue } from './forms.js';
import type { Unit } from './unit.js';

/** Past the end of any section, so that it fails as an offset. */
const WIDE = 0x3fffffff;

/**
 * One entry's attributes by slot: the hot path's way to read entries. Most abbreviations fix where each attribute is,
 * so nothing is decoded until it is asked for.
 */
export class Attributes {
  abbreviation: Abbreviation = undefined as never;
  private unit: Unit = undefined as never;
  private offset = -1;
  /** What `starts` and `ends` count from. */
  private base = 0;
  private readonly measuredStarts = new Int32Array(MAX_ATTRIBUTES);
  private readonly measuredEnds = new Int32Array(MAX_ATTRIBUTES);
  private starts = this.measuredStarts;
  private ends = this.measuredEnds;

  /** Reads the entry at a section offset, unless it is the one that was read last. */
  read(unit: Unit, offset: number): this {
    if (offset !== this.offset || unit !== this.unit) this.locate(unit, offset);
    return this;
  }

  /** Where an attribute's encoding starts in the unit's section. */
  start(slot: number): number {
    return this.base + this.starts[slot];
  }

  end(slot: number): number {
    return this.base + this.ends[slot];
  }

  /** See `readValue`. */
  value(slot: number): number {
    const layout = this.abbreviation.layouts[slot];
    if (layout === 0) return this.abbreviation.specs[slot].implicit;
    const { cursor } = this.unit;
    cursor.pos = this.start(slot);
    return readValue(cursor, layout);
  }

  /** The value as an offset or an index, and so always a small integer. */
  index(slot: number): number {
    const { bytes } = this.unit.cursor;
    const at = this.start(slot);
    const layout = this.abbreviation.layouts[slot];
    if (layout === 1) return bytes[at];
    if (layout === 4 && bytes[at + 3] < WIDE >> 24) {
      return bytes[at] | (bytes[at + 1] << 8) | (bytes[at + 2] << 16) | (bytes[at + 3] << 24);
    }
    const value = this.value(slot);
    return value >= 0 && value < WIDE ? value | 0 : WIDE;
  }

  private locate(unit: Unit, offset: number): void {
    const { cursor } = unit;
    this.offset = -1;
    cursor.pos = offset;
    const abbreviation = unit.abbreviations[cursor.uleb()] ?? cursor.fail('unknown abbreviation code', offset);
    this.abbreviation = abbreviation;
    this.base = cursor.pos;
    if (abbreviation.fixedSize >= 0) {
      cursor.skip(abbreviation.fixedSize);
      this.starts = abbreviation.starts;
      this.ends = abbreviation.ends;
    } else {
      this.starts = this.measuredStarts;
      this.ends = this.measuredEnds;
      if (abbreviation.hasIndirect) this.measureIndirect(unit);
      else
        for (let slot = 0; slot < abbreviation.layouts.length; slot++)
          this.measure(unit, slot, abbreviation.layouts[slot]);
    }
    this.unit = unit;
    this.offset = offset;
  }

  private measure({ cursor }: Unit, slot: number, layout: number): void {
    this.measuredStarts[slot] = cursor.pos - this.base;
    if (layout >= 0) cursor.skip(layout);
    else readValue(cursor, layout);
    this.measuredEnds[slot] = cursor.pos - this.base;
  }

  /** Gives the entry an abbreviation of its own that names the real forms, so that no consumer meets `indirect`. */
  private measureIndirect(unit: Unit): void {
    const { tag, hasChildren, specs } = this.abbreviation;
    const direct = specs.map((spec, slot) => {
      const form = spec.form === DW_FORM.indirect ? unit.cursor.uleb() : spec.form;
      const layout = layoutOf(form, unit);
      if (layout === LAYOUT.indirect) unit.cursor.fail('an indirect form names another');
      this.measure(unit, slot, layout);
      return { name: spec.name, form, implicit: form === DW_FORM.flag_present ? 1 : spec.implicit };
    });
    this.abbreviation = new Abbreviation(tag, hasChildren, direct, unit);
  }
}
