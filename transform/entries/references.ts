import { DW_AT, DW_TAG } from '../../src/read/dwarf/constants.js';
import type { Entry } from '../../src/read/dwarf/entry.js';
import { hex } from '../../src/read/errors.js';
import { EntryBuilder } from '../../writer/entry-builder.js';
import { type SourceView, VARIANT, type Variant } from './source-view.js';
import type { UnitWriter } from './unit-writer.js';

/** A reference whose target is not written yet. */
interface Forward {
  site: number;
  view: SourceView;
  offset: number;
  variant: Variant;
}

interface Wanted extends Forward {
  index: number;
  group: number;
}

/** An output unit's references. Whatever they lead to gets written, so nothing else needs to be. */
export class References {
  private forward: Forward[] = [];
  private readonly broken: number[] = [];

  constructor(private readonly writer: UnitWriter) {}

  write(view: SourceView, offset: number, variant: Variant): void {
    const { info } = this.writer.job.output;
    const target = offset < view.unit.end ? view.find(offset, variant) : -1;
    if (target < 0) this.forward.push({ site: info.length, view, offset, variant });
    info.u32(target);
  }

  /** With no entry, the reference leads to a type that says so. */
  writeTo(entry: Entry | undefined, variant: Variant = VARIANT.plain): void {
    if (entry) this.write(this.writer.view(entry.unit), entry.offset, variant);
    else this.broken.push(this.writer.job.output.info.u32(0).length - 4);
  }

  /** Writes the targets that are still missing, then theirs, and so on. */
  close(): void {
    const { output } = this.writer.job;
    while (this.forward.length > 0) {
      const round = this.forward;
      this.forward = [];
      // In this order, neighbours share their namespaces.
      const wanted = round.flatMap((reference) => this.locate(reference) ?? []);
      wanted.sort((a, b) => a.variant - b.variant || a.view.unit.offset - b.view.unit.offset || a.group - b.group);
      for (const reference of wanted) this.supply(reference);
    }
    if (this.broken.length === 0) return;
    this.writer.containers.leave();
    const placeholder = this.writer.position;
    new EntryBuilder(output, DW_TAG.unspecified_type).string(DW_AT.name, '<damaged>').write();
    for (const site of this.broken) output.info.patchU32(site, placeholder);
  }

  private patch({ site, view, offset, variant }: Forward): boolean {
    const target = view.find(offset, variant);
    if (target >= 0) this.writer.job.output.info.patchU32(site, target);
    return target >= 0;
  }

  private locate(reference: Forward): Wanted | undefined {
    const { site, view, offset, variant } = reference;
    if (offset < view.unit.end && this.patch(reference)) return undefined;
    const index = view.unit.entries.indexAt(offset);
    if (index > 0) {
      const group = variant === VARIANT.plain ? this.writer.tree.groupOf(view.unit, index) : index;
      return { site, view, offset, variant, index, group };
    }
    this.writer.job.ledger.lose('damaged', `.debug_info at ${hex(offset)}: a reference leads to no entry`);
    this.broken.push(site);
    return undefined;
  }

  private supply(wanted: Wanted): void {
    const { view, variant, index, group, site } = wanted;
    const { tree } = this.writer;
    if (this.patch(wanted)) return;
    if (group !== index && view.find(view.unit.entries.offsets[group], VARIANT.plain) < 0) tree.writeGroup(view, group);
    if (this.patch(wanted)) return;
    this.writer.job.ledger.tolerate(() => tree.writeOnDemand(view, index, variant));
    if (!this.patch(wanted)) this.broken.push(site);
  }
}
