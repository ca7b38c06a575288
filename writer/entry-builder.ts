import { DW_FORM } from '../src/read/dwarf/constants.js';
import { encodeAbbreviation } from './abbreviations.js';
import type { DebugOutput } from './debug-output.js';
import { SectionWriter } from './section.js';

/** Collects the attributes of an entry whose shape is decided as it goes. For entries made by the million, use `Shape`. */
export class EntryBuilder {
  private readonly specs: number[] = [];
  private readonly values = new SectionWriter(64);

  constructor(
    private readonly output: DebugOutput,
    private readonly tag: number,
  ) {
    this.values.origin = output.info.origin;
  }

  /** Adds an attribute, whose value the caller writes to the returned writer. */
  add(name: number, form: number): SectionWriter {
    this.specs.push(name, form);
    return this.values;
  }

  string(name: number, text: string | undefined): this {
    if (text !== undefined) this.add(name, DW_FORM.strp).u32(this.output.string(text));
    return this;
  }

  number(name: number, value: number | undefined): this {
    if (value !== undefined) this.add(name, DW_FORM.udata).uleb(value);
    return this;
  }

  flag(name: number): this {
    this.add(name, DW_FORM.flag_present);
    return this;
  }

  /** `target` counts from the unit's start. */
  reference(name: number, target: number): this {
    this.add(name, DW_FORM.ref4).u32(target);
    return this;
  }

  sectionOffset(name: number, offset: number): this {
    this.add(name, DW_FORM.sec_offset).u32(offset);
    return this;
  }

  /** Writes the entry and returns its section offset. With children, the caller writes them and then a 0. */
  write(hasChildren: boolean = false): number {
    const { info, abbreviations } = this.output;
    const offset = info.length;
    info.uleb(abbreviations.codeFor(encodeAbbreviation(this.tag, hasChildren, this.specs))).append(this.values);
    return offset;
  }
}
