import { Attributes } from '../../src/read/dwarf/attributes.js';
import { constantName, DW_AT, DW_FORM, DW_TAG } from '../../src/read/dwarf/constants.js';
import type { Entry } from '../../src/read/dwarf/entry.js';
import { classOf } from '../../src/read/dwarf/forms.js';
import { hex, type InputError, tolerate } from '../../src/read/errors.js';
import { writeCountedExpression } from '../../writer/lists.js';
import type { SectionWriter } from '../../writer/section.js';
import { translateProperty } from '../expression/property.js';
import { leadsInCircles } from '../source/cycles.js';
import { type TypeFacts, UNKNOWN_TYPE } from '../source/types.js';
import { VARIANT, type Variant } from './placements.js';
import { ACTION, Plan } from './plan.js';
import type { SourceView } from './source-view.js';
import type { UnitWriter } from './unit-writer.js';

/** One is enough, as translation never pauses, and making one for each unit would show in a JIT. */
const attributes = new Attributes();

/** Copies single entries into an output unit: first `read` one, then `write` it. */
export class Copier {
  private view: SourceView = undefined as never;
  private offset = 0;
  private plan: Plan = undefined as never;

  constructor(private readonly writer: UnitWriter) {}

  /** Lets go of the last input, which would otherwise stay in memory. */
  static release(): void {
    attributes.forget();
  }

  read(view: SourceView, offset: number): Plan {
    this.view = view;
    this.offset = offset;
    this.plan = Plan.of(attributes.read(view.unit, offset).abbreviation);
    return this.plan;
  }

  omitConstant(): void {
    this.plan = this.plan.withoutConstant;
  }

  /** About the type of the variable that was read. */
  typeFacts(): TypeFacts {
    const { view, plan } = this;
    const slot = plan.typeSlot >= 0 ? plan.typeSlot : plan.originSlot;
    if (slot < 0) return UNKNOWN_TYPE;
    const { form } = attributes.abbreviation.specs[slot];
    const known = form === DW_FORM.ref4 && view.knownFacts(view.unit.offset + attributes.index(slot));
    if (known) return known;
    const entry = classOf(form) === 'reference' ? this.target(slot, Boolean) : undefined;
    return entry ? this.writer.view(entry.unit).factsAbout(entry, plan.typeSlot < 0) : UNKNOWN_TYPE;
  }

  private target(slot: number, onDamage: (error: InputError) => void): Entry | undefined {
    const { form } = attributes.abbreviation.specs[slot];
    return tolerate(() => this.view.unit.reference(form, attributes.index(slot), attributes.start(slot)), onDamage);
  }

  /** Writes the entry as the one that references to it will find. The values of the `extras` must follow. */
  write(extras: number, typeVariant: Variant = VARIANT.plain): SectionWriter {
    this.view.placements.record(this.offset, VARIANT.plain, this.writer.position);
    this.writer.addressTypes.note(attributes.abbreviation.tag, this.view.unit.addressSize);
    return this.writeCopy(extras, typeVariant);
  }

  /** The same for a further copy. It does not throw: a damaged value is reported and replaced. */
  writeCopy(extras: number, typeVariant: Variant = VARIANT.plain): SectionWriter {
    const { writer, view, plan } = this;
    const { job } = writer;
    const { info, abbreviations } = job.output;
    const { unit } = view;
    const { abbreviation } = attributes;
    const { steps } = plan;
    if (abbreviation.tag === DW_TAG.subprogram && this.hasForeignResult()) typeVariant = VARIANT.concealed;
    info.uleb(plan.codeIn(abbreviations, extras));
    for (let i = 0; i < steps.length; i += 3) {
      const action = steps[i];
      const slot = steps[i + 1];
      if (action === ACTION.bytes) info.copy(unit.cursor.bytes, attributes.start(slot), attributes.end(steps[i + 2]));
      else if (action === ACTION.localReference) {
        const target = unit.offset + attributes.index(slot);
        // Every cycle has a reference that does not lead backwards.
        if (target >= this.offset && this.isCyclic(slot)) writer.references.writeTo(undefined);
        else writer.references.write(view, target, slot === plan.typeSlot ? typeVariant : VARIANT.plain);
      } else if (action === ACTION.string)
        info.u32(job.strings.copy(unit, abbreviation.specs[slot].form, attributes.index(slot)));
      else if (action === ACTION.file) info.uleb(view.files.indexOf(attributes.index(slot)));
      else this.writeRare(action, slot, slot === plan.typeSlot ? typeVariant : VARIANT.plain);
    }
    return info;
  }

  private isCyclic(slot: number): boolean {
    if (!this.plan.followed[slot] || !leadsInCircles(this.view.unit, this.offset)) return false;
    this.writer.job.ledger.lose('damaged', `.debug_info at ${hex(this.offset)}: references form a cycle`);
    return true;
  }

  /**
   * After `finish`, LLDB reads any result from where the native convention has it. To it a guest pointer is a structure
   * with an empty member, which LLDB 21 looks for in memory.
   */
  private hasForeignResult(): boolean {
    const { guestAddresses, map } = this.writer.job;
    if (guestAddresses || this.plan.typeSlot < 0) return false;
    const { result, size, isPointer } = this.typeFacts();
    return result === undefined || isPointer ? size > 0 : !map.abiResults.includes(result);
  }

  private writeRare(action: number, slot: number, variant: Variant): void {
    const { writer } = this;
    const { unit } = this.view;
    const { ledger, output } = writer.job;
    const { name, form } = attributes.abbreviation.specs[slot];
    const value = attributes.index(slot);
    if (action === ACTION.reference) {
      const target = this.target(slot, ledger.onDamage);
      writer.references.writeTo(this.isCyclic(slot) ? undefined : target, variant);
    } else if (action === ACTION.expression) {
      const source = { bytes: unit.cursor.bytes, start: value, end: attributes.end(slot), from: 0, to: Infinity };
      writeCountedExpression(output.info, translateProperty(name, source, unit, writer));
    } else
      ledger.lose(
        'unsupported-attribute',
        `DW_AT_${constantName(DW_AT, name)} as DW_FORM_${constantName(DW_FORM, form)}`,
      );
  }
}
