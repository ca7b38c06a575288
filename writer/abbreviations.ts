import { DW_FORM } from '../src/read/dwarf/constants.js';
import type { ByteWriter } from './bytes.js';

let shapeCount = 0;

/** A fixed kind of entry, declared once at a module's top level by a writer that makes many of them. */
export class Shape {
  readonly id: number = shapeCount++;

  constructor(
    readonly tag: number,
    readonly hasChildren: boolean,
    /** Flat: a name and a form for each attribute. */
    readonly specs: readonly number[],
  ) {}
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

  codeOf({ id, tag, hasChildren, specs }: Shape): number {
    this.shapeCodes[id] ??= this.codeFor(tag, hasChildren, specs);
    return this.shapeCodes[id];
  }

  /** `specs` is flat: a name and a form for each attribute, and a value after `implicit_const`. */
  codeFor(tag: number, hasChildren: boolean, specs: readonly number[]): number {
    const key = `${tag} ${hasChildren} ${specs.join()}`;
    const known = this.codes.get(key);
    if (known) return known;
    const code = this.codes.size + 1;
    this.codes.set(key, code);
    const { section } = this;
    // The table always ends in its terminator, which the next shape overwrites.
    if (code > 1) section.length--;
    section.uleb(code).uleb(tag).u8(Number(hasChildren));
    for (let i = 0; i < specs.length; i += 2) {
      section.uleb(specs[i]).uleb(specs[i + 1]);
      if (specs[i + 1] === DW_FORM.implicit_const) section.sleb(specs[++i + 1]);
    }
    section.u16(0).u8(0);
    return code;
  }
}
