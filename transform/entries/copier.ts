import type { Attributes } from '../../src/read/dwarf/attributes.js';
import { constantName, DW_AT, DW_FORM, DW_TAG } from '../../src/read/dwarf/constants.js';
import type { Entry } from '../../src/read/dwarf/entry.js';
import { classOf } from '../../src/read/dwarf/forms.js';
import { hex, unlessDamaged } from '../../src/read/errors.js';
import { type Attribute, writeValue } from '../../writer/attributes.js';
import { writeCountedExpression } from '../../writer/lists.js';
import { translateProperty } from '../expression/property.js';
import { leadsInCircles } from '../source/cycles.js';
import { type TypeFacts, UNKNOWN_TYPE } from '../source/types.js';
import { misreadsResult } from '../workarounds/lldb.js';
import { ACTION, CopyPlan } from './copy-plan.js';
import type { OutputUnit } from './output-unit.js';
import { VARIANT, type Variant } from './placements.js';
import type { References } from './references.js';
import type { SourceView } from './source-view.js';

const NONE: readonly Attribute[] = [];

/** Copies single entries into an output unit, each named by its view and offset. Damage is reported, never thrown. */
export class Copier {
  /** Hears of each entry that `write` is about to write. */
  onPlace: ((tag: number, view: SourceView) => void) | undefined = undefined;
  /** It remembers the last entry, so that asking about one several times costs nothing. */
  private readonly reader: Attributes;

  constructor(
    private readonly unit: OutputUnit,
    private readonly references: References,
  ) {
    this.reader = unit.job.scratch.attributes;
  }

  planOf(view: SourceView, offset: number): CopyPlan {
    return CopyPlan.of(this.reader.read(view.unit, offset).abbreviation);
  }

  /** About the type of a variable, or of a function's result. */
  typeFacts(view: SourceView, offset: number): TypeFacts {
    const plan = this.planOf(view, offset);
    const slot = plan.typeSlot >= 0 ? plan.typeSlot : plan.originSlot;
    if (slot < 0) return UNKNOWN_TYPE;
    const { form } = this.reader.abbreviation.specs[slot];
    const known = form === DW_FORM.ref4 && view.knownFacts(view.unit.offset + this.reader.index(slot));
    if (known) return known;
    const entry = classOf(form) === 'reference' ? unlessDamaged(() => this.target(view, slot)) : undefined;
    return entry ? this.unit.view(entry.unit).factsAbout(entry, plan.typeSlot < 0) : UNKNOWN_TYPE;
  }

  /** Writes the copy that references to the entry will find. With children, the caller writes them and then a 0. */
  write(
    view: SourceView,
    offset: number,
    hasChildren: boolean,
    added?: readonly Attribute[],
    type?: Variant,
    plan?: CopyPlan,
  ): void {
    view.placements.record(offset, VARIANT.plain, this.unit.position);
    this.onPlace?.(this.reader.read(view.unit, offset).abbreviation.tag, view);
    this.writeAgain(view, offset, hasChildren, added, type, plan);
  }

  /** Writes a further copy. `added` follows the entry's own attributes, and `type` is the variant that its type gets. */
  writeAgain(
    view: SourceView,
    offset: number,
    hasChildren: boolean,
    added: readonly Attribute[] = NONE,
    type: Variant = VARIANT.plain,
    plan: CopyPlan = this.planOf(view, offset),
  ): void {
    const { job, output } = this.unit;
    const { info } = output;
    const { unit } = view;
    const { steps, typeSlot } = plan;
    const reader = this.reader.read(unit, offset);
    const { tag, specs } = reader.abbreviation;
    const hasResult = tag === DW_TAG.subprogram && typeSlot >= 0;
    if (hasResult && job.addressing.isForLldb) {
      const facts = this.typeFacts(view, offset);
      const isServed = job.addressing.flat && (facts.isPointer || (facts.aggregate && job.map.arch === 'i386'));
      if (!isServed && misreadsResult(facts, job.map.abiResults)) type = VARIANT.concealed;
    }
    info.uleb(plan.codeIn(output.abbreviations, hasChildren, added));
    for (let i = 0; i < steps.length; i += 3) {
      const action = steps[i];
      const slot = steps[i + 1];
      if (action === ACTION.bytes) info.copy(unit.cursor.bytes, reader.start(slot), reader.end(steps[i + 2]));
      else if (action === ACTION.localReference) {
        const target = unit.offset + reader.index(slot);
        // Every cycle has a reference that does not lead backwards.
        if (target >= offset && plan.followed[slot] && this.isCyclic(view, offset)) this.references.writeTo(undefined);
        else this.references.write(view, target, slot === typeSlot ? type : VARIANT.plain);
      } else if (action === ACTION.string) info.u32(job.strings.copy(unit, specs[slot].form, reader.index(slot)));
      else if (action === ACTION.file) info.uleb(view.files.indexOf(reader.index(slot)));
      else if (action === ACTION.reference) {
        const target = job.ledger.tolerate(() => this.target(view, slot));
        const isCyclic = plan.followed[slot] && this.isCyclic(view, offset);
        this.references.writeTo(isCyclic ? undefined : target, slot === typeSlot ? type : VARIANT.plain);
      } else this.writeRare(view, action, slot);
    }
    for (let i = 0; i < added.length; i++) writeValue(output, added[i]);
  }

  private target({ unit }: SourceView, slot: number): Entry | undefined {
    const { reader } = this;
    return unit.reference(reader.abbreviation.specs[slot].form, reader.index(slot), reader.start(slot));
  }

  private isCyclic(view: SourceView, offset: number): boolean {
    if (!leadsInCircles(view.unit, offset)) return false;
    this.unit.job.ledger.lose('damaged', `.debug_info at ${hex(offset)}: references form a cycle`);
    return true;
  }

  private writeRare({ unit }: SourceView, action: number, slot: number): void {
    const { reader } = this;
    const { job, output, statics } = this.unit;
    const { name, form } = reader.abbreviation.specs[slot];
    if (action === ACTION.expression) {
      const source = {
        bytes: unit.cursor.bytes,
        start: reader.index(slot),
        end: reader.end(slot),
        from: 0,
        to: Infinity,
      };
      writeCountedExpression(output.info, translateProperty(name, source, unit, statics.inputsForTypes, job.ledger));
    } else {
      const text = `DW_AT_${constantName(DW_AT, name)} as DW_FORM_${constantName(DW_FORM, form)}`;
      job.ledger.lose('unsupported-attribute', text);
    }
  }
}
