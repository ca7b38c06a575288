import type { Abbreviation } from './abbreviations.js';
import type { Attributes } from './attributes.js';
import { DW_AT, DW_TAG } from './constants.js';
import type { FormClass } from './forms.js';
import { type LocationEntry, readLocationList, readRangeList } from './lists.js';
import type { Unit } from './unit.js';

export interface Attribute {
  name: number;
  form: number;
  /** A number, or for a block or an inline string, where its bytes start. */
  value: number;
  /** Where its encoding starts and ends in the unit's section. */
  start: number;
  end: number;
}

/** Longer chains of origins and specifications are cycles. */
const MAX_ORIGINS = 8;

function slotWith(abbreviation: Abbreviation, name: number, formClass: FormClass): number {
  const slot = abbreviation.slotOf(name);
  return slot >= 0 && abbreviation.classes[slot] === formClass ? slot : -1;
}

/** A light view of one debugging information entry. Its methods throw `InputError` on damage. */
export class Entry {
  constructor(
    readonly unit: Unit,
    /** In the unit's section. */
    readonly offset: number,
  ) {}

  get abbreviation(): Abbreviation {
    return this.decoded().abbreviation;
  }

  get tag(): number {
    return this.abbreviation.tag;
  }

  /** Its position in `unit.entries`. */
  get index(): number {
    const index = this.unit.entries.indexAt(this.offset);
    return index >= 0 ? index : this.unit.cursor.fail('no entry starts here', this.offset);
  }

  get parent(): Entry | undefined {
    const parent = this.unit.entries.parents[this.index];
    return parent < 0 ? undefined : this.unit.entry(parent);
  }

  children(): Entry[] {
    const index = this.index;
    const { ends } = this.unit.entries;
    const children: Entry[] = [];
    for (let child = index + 1; child < ends[index]; child = ends[child]) children.push(this.unit.entry(child));
    return children;
  }

  attributes(): Attribute[] {
    return this.abbreviation.specs.map((_, slot) => this.attributeAt(slot));
  }

  has(name: number): boolean {
    return this.abbreviation.slotOf(name) >= 0;
  }

  /** The attribute, if it is there and, where classes are given, has a form of one of them. */
  attribute(name: number, ...classes: FormClass[]): Attribute | undefined {
    const { abbreviation } = this;
    const slot = abbreviation.slotOf(name);
    if (slot < 0) return undefined;
    const formClass = classes.length > 0 && abbreviation.classes[slot];
    return !formClass || classes.includes(formClass) ? this.attributeAt(slot) : undefined;
  }

  number(name: number): number | undefined {
    const decoded = this.decoded();
    const slot = decoded.abbreviation.slotOf(name);
    if (slot < 0) return undefined;
    const formClass = decoded.abbreviation.classes[slot];
    const isNumber = formClass === 'constant' || formClass === 'flag' || formClass === 'sectionOffset';
    return isNumber ? decoded.value(slot) : undefined;
  }

  string(name: number): string | undefined {
    const decoded = this.decoded();
    const slot = slotWith(decoded.abbreviation, name, 'string');
    return slot < 0 ? undefined : this.unit.string(decoded.abbreviation.specs[slot].form, decoded.value(slot));
  }

  address(name: number): number | undefined {
    const decoded = this.decoded();
    const slot = slotWith(decoded.abbreviation, name, 'address');
    return slot < 0 ? undefined : this.unit.address(decoded.abbreviation.specs[slot].form, decoded.value(slot));
  }

  reference(name: number): Entry | undefined {
    const decoded = this.decoded();
    const slot = slotWith(decoded.abbreviation, name, 'reference');
    if (slot < 0) return undefined;
    return this.unit.reference(decoded.abbreviation.specs[slot].form, decoded.index(slot), decoded.start(slot));
  }

  block(name: number): Uint8Array | undefined {
    const attribute = this.attribute(name, 'block', 'expression');
    return attribute && this.unit.cursor.bytes.subarray(attribute.value, attribute.end);
  }

  /** The entry that has the attribute: this one, or else its abstract origin or its declaration. */
  holderOf(name: number): Entry | undefined {
    let entry: Entry | undefined = this;
    for (let step = 0; entry && step < MAX_ORIGINS; step++) {
      if (entry.has(name)) return entry;
      entry = entry.reference(DW_AT.abstract_origin) ?? entry.reference(DW_AT.specification);
    }
    return undefined;
  }

  get name(): string | undefined {
    return this.holderOf(DW_AT.name)?.string(DW_AT.name);
  }

  get type(): Entry | undefined {
    return this.holderOf(DW_AT.type)?.reference(DW_AT.type);
  }

  /** Its code, as flat `[from, to)` pairs in the order given, without what the linker dropped or what is disowned. */
  ranges(): number[] {
    const ranges = this.claimedRanges();
    const { misfitOf } = this.unit.skeleton ?? this.unit;
    if (!misfitOf || (this.tag !== DW_TAG.subprogram && this.offset !== this.unit.firstEntry)) return ranges;
    return ranges.filter((_, i) => !misfitOf(ranges[i & ~1], ranges[i | 1]));
  }

  /** The same with what is disowned. */
  claimedRanges(): number[] {
    const { unit } = this;
    const list = this.has(DW_AT.ranges) && this.attribute(DW_AT.ranges, 'sectionOffset', 'constant');
    if (list) return readRangeList(unit, list.form, list.value);
    const low = this.address(DW_AT.low_pc);
    if (low === undefined) return unit.skeleton && this.offset === unit.firstEntry ? unit.skeleton.root.ranges() : [];
    const high = this.address(DW_AT.high_pc) ?? low + (this.number(DW_AT.high_pc) ?? 0);
    // Where wasm-opt moves a range's end before its start, the length wraps around to about 4 GB.
    const { dwarf } = unit;
    return dwarf.isLive(low) && dwarf.isLive(high) && high > low ? [low + dwarf.codeShift, high + dwarf.codeShift] : [];
  }

  /** A location attribute as a list; a lone expression covers 0 to `Infinity`. */
  locations(name: number = DW_AT.location): LocationEntry[] {
    const decoded = this.decoded();
    const slot = decoded.abbreviation.slotOf(name);
    if (slot < 0) return [];
    const formClass = decoded.abbreviation.classes[slot];
    const value = decoded.value(slot);
    if (formClass === 'block' || formClass === 'expression') {
      return [{ bytes: this.unit.cursor.bytes, start: value, end: decoded.end(slot), from: 0, to: Infinity }];
    }
    const isList = formClass === 'sectionOffset' || formClass === 'constant';
    return isList ? readLocationList(this.unit, decoded.abbreviation.specs[slot].form, value) : [];
  }

  private decoded(): Attributes {
    return this.unit.dwarf.lastDecoded.read(this.unit, this.offset);
  }

  private attributeAt(slot: number): Attribute {
    const decoded = this.decoded();
    const { name, form } = decoded.abbreviation.specs[slot];
    return { name, form, value: decoded.value(slot), start: decoded.start(slot), end: decoded.end(slot) };
  }
}
