import type { Cursor } from '../cursor.js';
import { DW_AT, DW_FORM, DW_TAG } from './constants.js';
import { classOf, type Encoding, type FormClass, LAYOUT, layoutOf } from './forms.js';

/** Real producers stay under 30. */
export const MAX_ATTRIBUTES = 256;

/** Tags and attribute names past this make LLVM and GDB give up a whole table. */
export const MAX_NAME = 0xffff;
const UNIT_TAGS: number[] = [DW_TAG.compile_unit, DW_TAG.partial_unit, DW_TAG.skeleton_unit, DW_TAG.type_unit];

export interface AttributeSpec {
  name: number;
  form: number;
  /** The value, for a form that takes no bytes in the entry. */
  implicit: number;
}

/** The shape that a group of entries shares. */
export class Abbreviation {
  readonly layouts: number[];
  readonly classes: (FormClass | undefined)[];
  /** The size of all the attributes together, or -1 where it varies. */
  readonly fixedSize: number;
  /** Where each attribute starts and ends after the entry's code, if the size is fixed. */
  readonly starts: Int32Array<ArrayBuffer>;
  readonly ends: Int32Array<ArrayBuffer>;
  readonly hasIndirect: boolean;
  /** Whether it has a start address or a range list. */
  readonly hasCode: boolean;
  /** Whether its entries are roots; `undefined` where its tag can stand nowhere. */
  readonly isUnit: boolean | undefined;
  /** Whatever a consumer has worked out for this shape, kept here to spare it a look-up for each entry. */
  plan: unknown = undefined;
  private readonly names: number[];

  constructor(
    readonly tag: number,
    readonly hasChildren: boolean,
    readonly specs: AttributeSpec[],
    encoding: Encoding,
  ) {
    // Arrays from `map` may have holes for all that V8 knows, which slows every read.
    this.names = Array.from(specs, ({ name }) => name);
    this.layouts = Array.from(specs, ({ form }) => layoutOf(form, encoding));
    this.classes = Array.from(specs, ({ form }) => classOf(form));
    let size = 0;
    this.ends = Int32Array.from(this.layouts, (layout) => (size += layout));
    this.starts = this.ends.map((end, slot) => end - this.layouts[slot]);
    this.fixedSize = this.layouts.some((layout) => layout < 0) ? -1 : size;
    this.isUnit = tag > 0 && tag <= MAX_NAME ? UNIT_TAGS.includes(tag) : undefined;
    this.hasIndirect = this.layouts.includes(LAYOUT.indirect);
    this.hasCode = this.names.includes(DW_AT.low_pc) || this.names.includes(DW_AT.ranges);
  }

  /** The attribute's position, or -1. */
  slotOf(name: number): number {
    const { names } = this;
    for (let slot = 0; slot < names.length; slot++) if (names[slot] === name) return slot;
    return -1;
  }
}

/** Indexed by abbreviation code; sparse. */
export type AbbreviationTable = (Abbreviation | undefined)[];

function readSpecs(cursor: Cursor, specs?: AttributeSpec[]): void {
  for (
    let count = 0, name = cursor.uleb(), form = cursor.uleb();
    name !== 0;
    name = cursor.uleb(), form = cursor.uleb()
  ) {
    if (count++ === MAX_ATTRIBUTES) cursor.fail(`an entry has more than ${MAX_ATTRIBUTES} attributes`);
    const implicit = form === DW_FORM.implicit_const ? cursor.sleb() : Number(form === DW_FORM.flag_present);
    specs?.push({ name, form, implicit });
  }
}

/** Reads the tables of one encoding. Units repeat each other's shapes, so equal ones become one object. */
export class AbbreviationReader {
  private readonly tables = new Map<number, AbbreviationTable>();
  private readonly byBytes = new Map<string, Abbreviation>();

  constructor(private readonly encoding: Encoding) {}

  tableAt(cursor: Cursor): AbbreviationTable {
    const offset = cursor.pos;
    let table = this.tables.get(offset);
    if (table) return table;
    table = [undefined];
    for (let code = cursor.uleb(); code !== 0; code = cursor.done ? 0 : cursor.uleb()) {
      const abbreviation = this.read(cursor);
      table[code] ??= abbreviation;
    }
    this.tables.set(offset, table);
    return table;
  }

  private read(cursor: Cursor): Abbreviation {
    const start = cursor.pos;
    const tag = cursor.uleb();
    const hasChildren = cursor.u8() !== 0;
    const firstSpec = cursor.pos;
    readSpecs(cursor);
    const key: string = Reflect.apply(String.fromCharCode, undefined, cursor.bytes.subarray(start, cursor.pos));
    let abbreviation = this.byBytes.get(key);
    if (!abbreviation) {
      const specs: AttributeSpec[] = [];
      cursor.pos = firstSpec;
      readSpecs(cursor, specs);
      abbreviation = new Abbreviation(tag, hasChildren, specs, this.encoding);
      this.byBytes.set(key, abbreviation);
    }
    return abbreviation;
  }
}
