import { encodeAbbreviation } from './abbreviations.js';
import { type Attribute, attribute, writeValue } from './attributes.js';
import type { DebugOutput } from './debug-output.js';

/** Collects the attributes of an entry whose shape is decided as it goes. For entries made by the million, use `Shape`. */
export class EntryBuilder {
  private readonly attributes: Attribute[] = [];

  constructor(
    private readonly output: DebugOutput,
    private readonly tag: number,
  ) {}

  add(...attributes: Attribute[]): this {
    this.attributes.push(...attributes);
    return this;
  }

  string(name: number, text: string | undefined): this {
    return text === undefined ? this : this.add(attribute.string(name, text));
  }

  number(name: number, value: number | undefined): this {
    return value === undefined ? this : this.add(attribute.number(name, value));
  }

  flag(name: number): this {
    return this.add(attribute.flag(name));
  }

  /** `target` counts from the unit's start. */
  reference(name: number, target: number): this {
    return this.add(attribute.reference(name, target));
  }

  /** Writes the entry and returns its section offset. With children, the caller writes them and then a 0. */
  write(hasChildren: boolean = false): number {
    const { output, attributes } = this;
    const offset = output.info.length;
    const specs = attributes.flatMap(({ name, form }) => [name, form]);
    output.info.uleb(output.abbreviations.codeFor(encodeAbbreviation(this.tag, hasChildren, specs)));
    for (const each of attributes) writeValue(output, each);
    return offset;
  }
}
