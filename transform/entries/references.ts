import { DW_AT, DW_TAG } from '../../src/read/dwarf/constants.js';
import type { Entry } from '../../src/read/dwarf/entry.js';
import { hex } from '../../src/read/errors.js';
import { EntryBuilder } from '../../writer/entry-builder.js';
import { VARIANT, type Variant } from './placements.js';
import type { SourceView } from './source-view.js';
import type { UnitWriter } from './unit-writer.js';

/** An entry that references wait for. Its `index` and `group` are found only if nothing else brings it along. */
interface Wanted {
  view: SourceView;
  offset: number;
  variant: Variant;
  index: number;
  group: number;
}

/** In this order, neighbours share their namespaces. */
const inWritingOrder = (a: Wanted, b: Wanted): number =>
  a.variant - b.variant || a.view.unit.offset - b.view.unit.offset || a.group - b.group;

const isWritten = ({ view, offset, variant }: Wanted): boolean => view.placements.has(offset, variant);

const isFunction = ({ unit }: SourceView, index: number): boolean => unit.entries.tags[index] === DW_TAG.subprogram;

/** An output unit's references. Whatever they lead to gets written, so nothing else needs to be. */
export class References {
  private wanted: Wanted[] = [];
  private readonly unwritable: Wanted[] = [];
  /** The positions of references that lead nowhere. */
  private readonly broken: number[] = [];
  /** The offsets of the functions that have been referred to, where the job omits unused methods. */
  private readonly usedFunctions = new Set<number>();

  constructor(private readonly writer: UnitWriter) {}

  write(view: SourceView, offset: number, variant: Variant): void {
    if (offset >= view.unit.end) {
      this.reportMissing(offset);
      this.writeTo(undefined);
    } else if (view.placements.refer(offset, variant)) this.wanted.push({ view, offset, variant, index: 0, group: 0 });
  }

  /** With no entry, the reference leads to a type that says so. */
  writeTo(entry: Entry | undefined, variant: Variant = VARIANT.plain): void {
    if (entry) this.write(this.writer.view(entry.unit), entry.offset, variant);
    else this.broken.push(this.writer.job.output.info.u32(0).length - 4);
  }

  /** Writes the targets that are still missing, then theirs, and so on. */
  close(): void {
    while (this.wanted.length > 0) {
      const round = this.wanted.filter((wanted) => !isWritten(wanted) && this.locate(wanted));
      this.wanted = [];
      const ready = this.writer.job.omitsUnusedMethods ? this.functionsFirst(round) : round;
      for (const wanted of ready.sort(inWritingOrder)) this.supply(wanted);
    }
    if (this.broken.length > 0 || !this.unwritable.every(isWritten)) this.writePlaceholder();
  }

  isUsed(method: Entry): boolean {
    return this.usedFunctions.has(method.offset);
  }

  /** A class is written once, so it waits for the functions, which may refer to its methods. */
  private functionsFirst(round: Wanted[]): Wanted[] {
    for (const { view, index, offset } of round) if (isFunction(view, index)) this.usedFunctions.add(offset);
    const functions = round.filter(({ view, group }) => isFunction(view, group));
    if (functions.length === 0) return round;
    this.wanted = round.filter(({ view, group }) => !isFunction(view, group));
    return functions;
  }

  private locate(wanted: Wanted): boolean {
    const { view, offset, variant } = wanted;
    const index = view.unit.entries.indexAt(offset);
    if (index <= 0) {
      this.reportMissing(offset);
      this.unwritable.push(wanted);
      return false;
    }
    wanted.index = index;
    wanted.group = variant === VARIANT.plain ? this.writer.tree.groupOf(view.unit, index) : index;
    return true;
  }

  private supply(wanted: Wanted): void {
    const { view, variant, index, group } = wanted;
    const { tree, job } = this.writer;
    if (isWritten(wanted)) return;
    if (group !== index && !view.placements.has(view.unit.entries.offsets[group], VARIANT.plain))
      tree.writeGroup(view, group);
    if (!isWritten(wanted)) job.ledger.tolerate(() => tree.writeOnDemand(view, index, variant));
    if (!isWritten(wanted)) this.unwritable.push(wanted);
  }

  private reportMissing(offset: number): void {
    this.writer.job.ledger.lose('damaged', `.debug_info at ${hex(offset)}: a reference leads to no entry`);
  }

  private writePlaceholder(): void {
    const { output } = this.writer.job;
    this.writer.containers.leave();
    const placeholder = this.writer.position;
    new EntryBuilder(output, DW_TAG.unspecified_type).string(DW_AT.name, '<damaged>').write();
    for (const site of this.broken) output.info.patchU32(site, placeholder);
    for (const { view, offset, variant } of this.unwritable) view.placements.record(offset, variant, placeholder);
  }
}
