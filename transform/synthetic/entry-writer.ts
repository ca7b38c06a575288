import { DW_AT, DW_FORM, DW_RLE, DW_TAG, DW_UT } from '../../src/read/dwarf/constants.js';
import { ByteWriter } from '../../writer/bytes.js';

/** The value's type picks the form: text, a constant, a flag, an expression, or one of the named kinds. */
type Value =
  | string
  | number
  | true
  | Uint8Array
  | { reference: number }
  | { ranges: number[] }
  | { section: number }
  | { address: number };
export type Values = Partial<Record<keyof typeof DW_AT, Value>>;

function formOf(value: Value): number {
  if (value === true) return DW_FORM.flag_present;
  if (typeof value === 'string') return DW_FORM.string;
  if (typeof value === 'number') return DW_FORM.udata;
  if (value instanceof Uint8Array) return DW_FORM.exprloc;
  return 'reference' in value ? DW_FORM.ref4 : 'address' in value ? DW_FORM.addr : DW_FORM.sec_offset;
}

/** Writes one DWARF 5 unit with Wasm addresses, an entry at a time. References can only point back. */
export class EntryWriter {
  private readonly info = new ByteWriter();
  private readonly abbreviations = new ByteWriter();
  private readonly rangeLists = new ByteWriter();
  private readonly values = new ByteWriter();
  private readonly codes = new Map<string, number>();

  constructor() {
    this.info.u32(0).u16(5).u8(DW_UT.compile).u8(4).u32(0);
  }

  /** Returns the entry's offset. `children` writes what lies within it. */
  add(tag: keyof typeof DW_TAG, values: Values, children?: () => void): { reference: number } {
    const reference = this.info.length;
    const shape: number[] = [DW_TAG[tag], children ? 1 : 0];
    this.values.length = 0;
    for (const [name, value] of Object.entries(values)) {
      if (value === undefined) continue;
      shape.push(DW_AT[name as keyof typeof DW_AT], formOf(value));
      this.encode(value);
    }
    this.info.uleb(this.codeOf(shape)).bytes(this.values.view());
    if (children) {
      children();
      this.info.u8(0);
    }
    return { reference };
  }

  sections(): Map<string, Uint8Array> {
    this.info.endLength(4);
    return new Map([
      ['.debug_info', this.info.view()],
      ['.debug_abbrev', this.abbreviations.u8(0).view()],
      ['.debug_rnglists', this.rangeLists.view()],
    ]);
  }

  private encode(value: Value): void {
    const out = this.values;
    if (value === true) return;
    if (typeof value === 'string') out.cString(value);
    else if (typeof value === 'number') out.uleb(value);
    else if (value instanceof Uint8Array) out.uleb(value.length).bytes(value);
    else if ('ranges' in value) out.u32(this.addRanges(value.ranges));
    else out.u32('section' in value ? value.section : 'address' in value ? value.address : value.reference);
  }

  private addRanges(pairs: number[]): number {
    const out = this.rangeLists;
    const start = out.length;
    for (let i = 0; i < pairs.length; i += 2)
      out
        .u8(DW_RLE.start_end)
        .u32(pairs[i])
        .u32(pairs[i + 1]);
    out.u8(DW_RLE.end_of_list);
    return start;
  }

  private codeOf(shape: number[]): number {
    const key = shape.join();
    if (!this.codes.has(key)) {
      this.codes.set(key, this.codes.size + 1);
      for (const number of [this.codes.size, ...shape, 0, 0]) this.abbreviations.uleb(number);
    }
    return this.codes.get(key) as number;
  }
}
