import type { Entry } from '../../src/read/dwarf/entry.js';
import { hex } from '../../src/read/errors.js';
import { type Attribute, attribute } from '../../writer/attributes.js';
import type { OutputUnit } from './output-unit.js';
import { VARIANT, type Variant } from './placements.js';
import type { SourceView } from './source-view.js';

/** An entry that references wait for. Its `index` and `group` are found only if nothing else brings it along. */
export interface Wanted {
  view: SourceView;
  offset: number;
  variant: Variant;
  index: number;
  group: number;
}

/** Writes an output unit's references, and lists what they lead to for `writeReferenced`. */
export class References {
  readonly wanted: Wanted[] = [];
  /** The positions of references that lead nowhere. */
  readonly broken: number[] = [];
  /** The offsets of the functions that have been referred to, where the job omits unused methods. */
  readonly usedFunctions = new Set<number>();

  constructor(private readonly unit: OutputUnit) {}

  write(view: SourceView, offset: number, variant: Variant): void {
    if (offset >= view.unit.end) {
      this.reportMissing(offset);
      this.writeTo(undefined);
    } else if (view.placements.refer(offset, variant)) this.wanted.push({ view, offset, variant, index: 0, group: 0 });
  }

  /** With no entry, the reference leads to a type that says so. */
  writeTo(entry: Entry | undefined, variant: Variant = VARIANT.plain): void {
    if (entry) this.write(this.unit.view(entry.unit), entry.offset, variant);
    else this.broken.push(this.unit.output.info.u32(0).length - 4);
  }

  attribute(name: number, entry: Entry | undefined, variant?: Variant): Attribute {
    return attribute.reference(name, () => this.writeTo(entry, variant));
  }

  reportMissing(offset: number): void {
    this.unit.job.ledger.lose('damaged', `.debug_info at ${hex(offset)}: a reference leads to no entry`);
  }
}
