import { DW_FORM } from '../src/read/dwarf/constants.js';
import { ByteWriter } from './bytes.js';

const scratch = new ByteWriter();
let shapeCount = 0;

/**
 * An abbreviation without its code, with a character for each byte, so that it is its own key in any table.
 * `specs` is flat: a name and a form for each attribute, and a value after `implicit_const`.
 */
export function encodeAbbreviation(tag: number, hasChildren: boolean, specs: readonly number[]): string {
  scratch.length = 0;
  scratch.uleb(tag).u8(Number(hasChildren));
  for (let i = 0; i < specs.length; i += 2) {
    scratch.uleb(specs[i]).uleb(specs[i + 1]);
    if (specs[i + 1] === DW_FORM.implicit_const) scratch.sleb(specs[++i + 1]);
  }
  let encoded = '';
  for (let i = 0; i < scratch.length; i++) encoded += String.fromCharCode(scratch.buffer[i]);
  return encoded;
}

/** A fixed kind of entry, declared once at a module's top level by a writer that makes many of them. */
export class Shape {
  readonly id: number = shapeCount++;
  readonly encoded: string;

  constructor(tag: number, hasChildren: boolean, specs: readonly number[]) {
    this.encoded = encodeAbbreviation(tag, hasChildren, specs);
  }
}

/** One abbreviation table, shared by all the units of an output and written as shapes turn up. */
export class AbbreviationWriter {
  /** Where the table starts in `.debug_abbrev`. */
  readonly offset: number;
  private readonly codes = new Map<string, number>();
  private readonly shapeCodes: number[] = [];

  constructor(private readonly section: ByteWriter) {
    this.offset = section.length;
  }

  codeOf({ id, encoded }: Shape): number {
    this.shapeCodes[id] ??= this.codeFor(encoded);
    return this.shapeCodes[id];
  }

  /** For what `encodeAbbreviation` gave. */
  codeFor(encoded: string): number {
    const known = this.codes.get(encoded);
    if (known) return known;
    const code = this.codes.size + 1;
    this.codes.set(encoded, code);
    const { section } = this;
    // The table always ends in its terminator, which the next shape overwrites.
    if (code > 1) section.length--;
    section.uleb(code);
    for (let i = 0; i < encoded.length; i++) section.u8(encoded.charCodeAt(i));
    section.u16(0).u8(0);
    return code;
  }
}
