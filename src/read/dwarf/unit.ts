import { ANY_NUMBER } from '../column.js';
import { Cursor } from '../cursor.js';
import { hex, type InputKind } from '../errors.js';
import type { AbbreviationTable } from './abbreviations.js';
import { DW_AT, DW_FORM, DW_UT } from './constants.js';
import type { Dwarf } from './dwarf.js';
import { Entry } from './entry.js';
import { EntryTable } from './entry-table.js';
import type { Misfit } from './fit.js';
import { type Encoding, readInitialLength } from './forms.js';
import { type LineHeader, readLineHeader } from './line-header.js';

const NO_BYTES = new Uint8Array();

/** Where a unit's tables start, in the sections that many units share. */
export interface Bases {
  strings: number;
  addresses: number;
  ranges: number;
  locations: number;
  /** What list entries count from, until they name another base. */
  address: number;
}

export class Unit implements Encoding {
  readonly offset: number;
  readonly end: number;
  readonly firstEntry: number;
  readonly version: number;
  readonly addressSize: number;
  readonly offsetSize: number;
  /** A `DW_UT` value, also before DWARF 5. */
  readonly type: number;
  /** A type unit's signature, or the id that pairs a DWARF 5 skeleton with its split unit. */
  readonly signature: bigint | undefined = undefined;
  /** The section offset of a type unit's type. */
  readonly typeOffset: number | undefined = undefined;
  /** Shared by the readers of this unit's entries; each sets its position first. */
  readonly cursor: Cursor;
  /** For a split unit: the unit in the module that holds its addresses and lines. Set it before any entry is read. */
  skeleton: Unit | undefined = undefined;
  /** Why the unit's account of some code is not believed, if so. A split unit has its skeleton's. */
  misfitOf: ((from: number, to: number) => Misfit | undefined) | undefined = undefined;
  private readonly abbreviationOffset: number;
  private cachedAbbreviations: AbbreviationTable | undefined = undefined;
  private cachedEntries: EntryTable | undefined = undefined;
  private cachedBases: Bases | undefined = undefined;
  private cachedLineHeader: LineHeader | undefined = undefined;

  /** Reads the header at the cursor and leaves the cursor after the unit. */
  constructor(
    readonly dwarf: Dwarf,
    section: Cursor,
  ) {
    this.offset = section.pos;
    const { contents: header, offsetSize } = readInitialLength(section);
    this.cursor = header;
    this.end = header.end;
    this.offsetSize = offsetSize;
    this.version = header.u16();
    if (this.version < 2 || this.version > 5) header.fail(`unknown DWARF version ${this.version}`, this.offset);
    if (this.version === 5) {
      this.type = header.u8();
      this.addressSize = header.u8();
      this.abbreviationOffset = header.uint(offsetSize);
    } else {
      this.type = section.label === '.debug_types' ? DW_UT.type : DW_UT.compile;
      this.abbreviationOffset = header.uint(offsetSize);
      this.addressSize = header.u8();
    }
    if (this.addressSize !== 4 && this.addressSize !== 8) header.fail('the address size is not 4 or 8', this.offset);
    if (this.type !== DW_UT.compile && this.type !== DW_UT.partial) this.signature = header.bigU64();
    if (this.isTypeUnit) this.typeOffset = this.offset + header.uint(offsetSize);
    this.firstEntry = header.pos;
  }

  get isTypeUnit(): boolean {
    return this.type === DW_UT.type || this.type === DW_UT.split_type;
  }

  get abbreviations(): AbbreviationTable {
    this.cachedAbbreviations ??= this.dwarf.abbreviationsAt(this.abbreviationOffset, this);
    return this.cachedAbbreviations;
  }

  /** Scans the unit on first use. */
  get entries(): EntryTable {
    this.cachedEntries ??= new EntryTable(this);
    return this.cachedEntries;
  }

  get root(): Entry {
    return new Entry(this, this.firstEntry);
  }

  entry(index: number): Entry {
    return new Entry(this, this.entries.offsets[index]);
  }

  get bases(): Bases {
    if (this.cachedBases) return this.cachedBases;
    const root = this.root;
    const skeleton = this.skeleton;
    // A split unit's tables start right after their headers, which only DWARF 5 has.
    const afterHeader = (size: number): number => (this.version < 5 ? 0 : (this.offsetSize === 8 ? 12 : 4) + size);
    const bases: Bases = {
      strings: root.number(DW_AT.str_offsets_base) ?? afterHeader(4),
      addresses: skeleton?.bases.addresses ?? root.number(DW_AT.addr_base) ?? root.number(DW_AT.GNU_addr_base) ?? 0,
      ranges: root.number(DW_AT.rnglists_base) ?? skeleton?.root.number(DW_AT.GNU_ranges_base) ?? afterHeader(8),
      locations: root.number(DW_AT.loclists_base) ?? afterHeader(8),
      address: ANY_NUMBER,
    };
    this.cachedBases = bases;
    bases.address = skeleton?.bases.address ?? root.address(DW_AT.low_pc) ?? 0;
    return bases;
  }

  /** The directories and files of the unit's line table. */
  get lineHeader(): LineHeader | undefined {
    if (this.cachedLineHeader) return this.cachedLineHeader;
    const offset = this.root.number(DW_AT.stmt_list);
    this.cachedLineHeader = offset === undefined ? this.skeleton?.lineHeader : readLineHeader(this, offset);
    return this.cachedLineHeader;
  }

  get input(): InputKind {
    return this.cursor.input;
  }

  /** A cursor in another of the unit's sections. */
  open(name: string, offset: number): Cursor {
    const bytes = this.dwarf.sections.get(name) ?? NO_BYTES;
    return new Cursor(bytes, name, offset, bytes.length, this.input);
  }

  /** The address that a value of an address form stands for. */
  address(form: number, value: number): number {
    return form === DW_FORM.addr ? value : this.indexedAddress(value);
  }

  indexedAddress(index: number): number {
    return (this.skeleton ?? this)
      .open('.debug_addr', this.bases.addresses + index * this.addressSize)
      .uint(this.addressSize);
  }

  /** The `.debug_str` offset of a string that is given by its index. */
  indexedString(index: number): number {
    return this.open('.debug_str_offsets', this.bases.strings + index * this.offsetSize).uint(this.offsetSize);
  }

  /** The text of a value of a string form. Names are asked for again and again, so the common form is kept. */
  string(form: number, value: number): string {
    if (form !== DW_FORM.strp) return this.stringCursor(form, value).cString();
    let text = this.dwarf.strings.get(value);
    if (text === undefined) {
      text = this.stringCursor(form, value).cString();
      this.dwarf.strings.set(value, text);
    }
    return text;
  }

  /** A cursor at the text of a value of a string form. */
  stringCursor(form: number, value: number): Cursor {
    if (form === DW_FORM.string) return new Cursor(this.cursor.bytes, this.cursor.label, value, this.end, this.input);
    if (form === DW_FORM.line_strp) return this.open('.debug_line_str', value);
    return this.open('.debug_str', form === DW_FORM.strp ? value : this.indexedString(value));
  }

  /** The entry that a value of a reference form points at. `start` is where the value is encoded. */
  reference(form: number, value: number, start: number): Entry {
    if (form === DW_FORM.ref_sig8) {
      this.cursor.pos = start;
      const unit = this.dwarf.typeUnit(this.cursor.bigU64());
      return unit?.typeOffset ? new Entry(unit, unit.typeOffset) : this.cursor.fail('no such type unit', start);
    }
    const offset = form === DW_FORM.ref_addr ? value : this.offset + value;
    const unit = form === DW_FORM.ref_addr ? this.dwarf.unitAt(offset) : this;
    if (unit && offset >= unit.firstEntry && offset < unit.end) return new Entry(unit, offset);
    return this.cursor.fail(`a reference to ${hex(offset)} leads outside every unit`, start);
  }
}
