import { DW_AT } from '../../src/read/dwarf/constants.js';
import type { Entry } from '../../src/read/dwarf/entry.js';
import { END } from '../../src/read/offsets.js';
import { type Attribute, attribute } from '../../writer/attributes.js';
import type { Target } from '../expression/location.js';
import type { WasmExpression } from '../expression/parse.js';
import type { Frame } from '../frame.js';
import { type Extent, LocationWriter } from '../locations.js';
import type { UnitPointers } from '../pointers/form.js';
import type { Ranges } from '../ranges.js';
import { hasShortConstant } from '../source/short-constants.js';
import { OPTIMIZED_OUT } from '../workarounds/gdb.js';
import { takesForLocal } from '../workarounds/lldb.js';
import { PartialVariable } from '../workarounds/lldb-partial.js';
import { writeByAddress } from '../workarounds/lldb-stand-ins.js';
import type { Copier } from './copier.js';
import type { OutputUnit } from './output-unit.js';
import { VARIANT, type Variant } from './placements.js';
import type { SourceView } from './source-view.js';
import type { TypeWriter } from './type-writer.js';

const needsFrame = ({ usesFrameBase, slots }: WasmExpression): boolean =>
  usesFrameBase || slots.some(({ kind }) => kind !== 'global');

/** Copies a variable's or a parameter's entry, with its native location. Its children are the caller's. */
export class VariableWriter {
  private readonly unit: OutputUnit;
  private readonly copier: Copier;
  private readonly locations: LocationWriter;

  constructor(
    private readonly types: TypeWriter,
    private readonly pointers: UnitPointers,
  ) {
    this.unit = types.unit;
    this.copier = types.copier;
    this.locations = new LocationWriter(this.unit.job, this.unit.base);
  }

  typeVariant(view: SourceView, offset: number): Variant {
    return this.pointers.widensVariables && this.copier.typeFacts(view, offset).isDataPointer
      ? VARIANT.host
      : VARIANT.plain;
  }

  /** For one that needs no frame. One with no storage is left out unless it is `required`. Says whether it was written. */
  writeStatic(view: SourceView, variable: Entry, hasChildren: boolean, required: boolean): boolean {
    const { copier } = this;
    const { job, statics } = this.unit;
    const { offset } = variable;
    const variant = this.typeVariant(view, offset);
    const { hasLocation } = copier.planOf(view, offset);
    const expression = hasLocation ? job.ledger.tolerate(() => this.staticExpression(variable)) : undefined;
    const isDead = expression !== undefined && job.program.isDeadData(expression);
    if (isDead) job.ledger.lose('dead-data', variable);
    if (isDead && !required) return false;
    if (isDead || !expression) {
      copier.write(view, offset, hasChildren, hasLocation && !isDead ? [OPTIMIZED_OUT] : [], variant);
      return true;
    }
    if (this.pointers.isOnlyForLldb && !hasChildren && writeByAddress(this.types, view, variable, expression))
      return true;
    const { size, aggregate } = copier.typeFacts(view, offset);
    const target: Target = { size, isHostPointer: variant === VARIANT.host, holdsPointers: false, aggregate };
    const location = statics.locate(variable, expression, target);
    const added = [location === undefined ? OPTIMIZED_OUT : attribute.location(location)];
    if (typeof location === 'number' || (location && job.addressing.isForLldb && takesForLocal(location))) {
      const name = job.ledger.tolerate(() => !variable.holderOf(DW_AT.linkage_name) && variable.name);
      if (name) added.push(attribute.string(DW_AT.linkage_name, name));
    }
    copier.write(view, offset, hasChildren, added, variant);
    if (target.isHostPointer && !hasChildren) {
      this.pointers.afterVariable?.(variable, () =>
        statics.locate(variable, expression, { ...target, isHostPointer: false }),
      );
    }
    return true;
  }

  /** For one of a function, whose scope has `extent` in the Wasm code and `ranges` in the native code. */
  writeLocal(
    view: SourceView,
    index: number,
    hasChildren: boolean,
    frame: Frame,
    extent: Extent & { ranges: Ranges },
  ): void {
    const { copier } = this;
    const { ledger } = this.unit.job;
    const { source } = frame;
    const entry = view.unit.entry(index);
    const { offset } = entry;
    let plan = copier.planOf(view, offset);
    if (plan.hasConstant && ledger.tolerate(() => hasShortConstant(entry))) {
      ledger.loseVariable('short-constant', entry, source.name);
      plan = plan.withoutConstant;
    }
    const locations = plan.hasLocation ? source.locations.get(index) : undefined;
    const first = locations?.[0];
    if (first?.to === END && first.expression.staticAddress !== undefined && !needsFrame(first.expression)) {
      this.writeStatic(view, entry, hasChildren, true);
      return;
    }
    const variant = this.typeVariant(view, offset);
    const unlocated: Attribute[] = plan.mayBeBound ? [OPTIMIZED_OUT] : [];
    if (!locations) {
      if (plan.hasLocation && source.locations.has(index)) {
        ledger.loseVariable(source.isStale ? 'stale-locals' : 'damaged', entry, source.name);
      }
      copier.write(view, offset, hasChildren, unlocated, variant, plan);
      return;
    }
    const { size, holdsPointers, aggregate } = copier.typeFacts(view, offset);
    const target: Target = { size, isHostPointer: variant === VARIANT.host, holdsPointers, aggregate };
    const variable = { entry, target, scope: extent.ranges, extent };
    const partial =
      this.pointers.isOnlyForLldb && !hasChildren ? PartialVariable.of(entry, target, locations) : undefined;
    const location = this.locations.write(frame, variable, locations);
    if (location !== undefined && partial?.hasGaps) {
      partial.write(this.types, entry, (marked) =>
        this.locations.write(frame, { ...variable, target: marked }, locations),
      );
      return;
    }
    const added = location === undefined ? unlocated : [attribute.location(location)];
    copier.write(view, offset, hasChildren, added, variant, plan);
    if (target.isHostPointer && !hasChildren) {
      const inGuest = () => ({ ...variable, target: { ...target, isHostPointer: false } });
      this.pointers.afterVariable?.(entry, () => this.locations.write(frame, inGuest(), locations));
    }
  }

  private staticExpression(variable: Entry): WasmExpression | undefined {
    const [source] = variable.locations();
    const expression = source?.to === Infinity ? this.unit.job.program.location(source, variable) : undefined;
    return expression && !needsFrame(expression) ? expression : undefined;
  }
}
