import { DW_AT, DW_OP, DW_TAG } from '../../src/read/dwarf/constants.js';
import type { Entry } from '../../src/read/dwarf/entry.js';
import type { Unit } from '../../src/read/dwarf/unit.js';
import { writeCountedExpression } from '../../writer/lists.js';
import type { WasmExpression } from '../expression/parse.js';
import { hasCode } from '../source/program.js';
import { isPointerTag, UNKNOWN_TYPE } from '../source/types.js';
import { isVariableTag } from '../source/variables.js';
import { writeClosure } from './closures.js';
import { isNamespaceTag } from './containers.js';
import { VARIANT, type Variant } from './placements.js';
import { EXTRA } from './plan.js';
import type { SourceView } from './source-view.js';
import { writeTwin } from './twins.js';
import type { UnitWriter } from './unit-writer.js';
import { writeVirtual } from './virtual.js';

const DW_INL_INLINED = 1;
/** These mean nothing until something refers to them. */
const ON_DEMAND = new Set<number>([
  ...[DW_TAG.const_type, DW_TAG.volatile_type, DW_TAG.restrict_type, DW_TAG.atomic_type],
  ...[DW_TAG.array_type, DW_TAG.subroutine_type, DW_TAG.ptr_to_member_type],
]);
const SCOPES: number[] = [DW_TAG.subprogram, DW_TAG.lexical_block, DW_TAG.inlined_subroutine];

/** Copies the entries that describe no code: types, namespaces, statics and abstract functions. */
export class TreeWriter {
  constructor(private readonly writer: UnitWriter) {}

  /** The outermost entry around this one that can be copied without any code: what a reference to it brings along. */
  groupOf(unit: Unit, index: number): number {
    const { parents, tags } = unit.entries;
    for (let parent = parents[index]; parent > 0; index = parent, parent = parents[index]) {
      if (isNamespaceTag(tags[parent]) || (SCOPES.includes(tags[parent]) && bringsNothing(unit.entry(parent)))) break;
    }
    return index;
  }

  /** Copies what stands by itself in a unit. */
  writeRoots(view: SourceView): void {
    const { unit } = view;
    const { tags, ends, count, offsets } = unit.entries;
    const { guestAddresses, ledger } = this.writer.job;
    for (let index = 1; index < count; index = isNamespaceTag(tags[index]) ? index + 1 : ends[index]) {
      const tag = tags[index];
      if (tag === DW_TAG.subprogram || isNamespaceTag(tag) || ON_DEMAND.has(tag)) continue;
      // A cast to `T *` gets its size from the unit's own `T *`, so for the relay they all stay.
      if (isPointerTag(tag) && !guestAddresses) continue;
      // String literals have no name, and nothing can ask for them.
      if (tag === DW_TAG.variable && !ledger.tolerate(() => unit.entry(index).holderOf(DW_AT.name))) continue;
      if (!view.placements.has(offsets[index], VARIANT.plain)) this.writeGroup(view, index);
    }
  }

  writeGroup(view: SourceView, index: number): void {
    this.writer.containers.enter(view, index);
    this.write(view, index);
  }

  /** Writes an entry that something refers to, although its surroundings did not bring it along. */
  writeOnDemand(view: SourceView, index: number, variant: Variant): void {
    const { containers, copier, standIns } = this.writer;
    const entry = view.unit.entry(index);
    if (variant === VARIANT.host) standIns.writeHostPointer(view, entry);
    else if (variant === VARIANT.concealed) standIns.writeConcealed(view, entry);
    else if (variant === VARIANT.rebased) standIns.writeRebased(view, entry);
    else if (variant === VARIANT.plain && standIns.replaces(entry)) standIns.write(view, entry);
    else {
      containers.enter(view, index);
      const { hasCode } = copier.read(view, entry.offset);
      if (variant === VARIANT.abstract) {
        view.placements.record(entry.offset, variant, this.writer.position);
        copier.writeCopy(EXTRA.childless | EXTRA.inlined).u8(DW_INL_INLINED);
      } else if (hasCode || isNamespaceTag(entry.tag)) copier.write(EXTRA.childless);
      else this.write(view, index, true);
    }
  }

  /** Copies an entry and its children. A variable with no storage is left out unless it is `required`. */
  write(view: SourceView, index: number, required: boolean = false): void {
    const { copier, functions, job } = this.writer;
    const { unit } = view;
    const { tags, offsets, ends } = unit.entries;
    const tag = tags[index];
    if (mayNeedStandIn(tag) && this.isReplaced(unit.entry(index))) return;
    const plan = copier.read(view, offsets[index]);
    if (plan.hasCode && SCOPES.includes(tag)) {
      functions.writeInstances(view, index);
      return;
    }
    if (plan.isVirtual && !job.guestAddresses) {
      writeVirtual(this.writer, view, unit.entry(index));
      return;
    }
    if (plan.isClosure && !job.guestAddresses) {
      writeClosure(this.writer, view, unit.entry(index));
      return;
    }
    const extras = ends[index] > index + 1 ? 0 : EXTRA.childless;
    if (isVariableTag(tag)) {
      if (!this.writeStatic(unit.entry(index), plan.hasLocation, extras, required)) return;
    } else if (isPointerTag(tag)) copier.write(extras | EXTRA.byteSize).u8(unit.addressSize);
    // Before DWARF 5 a static member is declared as a member, and its definition takes the type from there.
    else if (tag === DW_TAG.member && plan.isDeclaration) copier.write(extras, this.typeVariant());
    else copier.write(extras);
    if (extras === 0) this.writeChildren(view, index);
  }

  writeChildren(view: SourceView, index: number): void {
    const { ends, tags } = view.unit.entries;
    const { omitsUnusedMethods, output } = this.writer.job;
    for (let child = index + 1; child < ends[index]; child = ends[child]) {
      if (omitsUnusedMethods && tags[child] === DW_TAG.subprogram && this.isUnused(view.unit.entry(child))) continue;
      this.write(view, child);
    }
    output.info.u8(0);
  }

  private isReplaced(type: Entry): boolean {
    return this.writer.job.ledger.tolerate(() => this.writer.standIns.replaces(type)) !== false;
  }

  private isUnused(method: Entry): boolean {
    return method.has(DW_AT.declaration) && !method.has(DW_AT.virtuality) && !this.writer.references.isUsed(method);
  }

  /** For the variable that the copier has read. */
  typeVariant(): Variant {
    return this.writer.job.hostPointers && this.writer.copier.typeFacts().isDataPointer ? VARIANT.host : VARIANT.plain;
  }

  /** Writes the variable that the copier has read, which needs no frame. Returns whether it did. */
  writeStatic(variable: Entry, hasLocation: boolean, extras: number, required: boolean): boolean {
    const { copier, job, home } = this.writer;
    const variant = this.typeVariant();
    const expression = hasLocation ? job.ledger.tolerate(() => this.staticExpression(variable)) : undefined;
    if (expression && job.program.isDeadData(expression)) {
      job.ledger.lose('dead-data', variable);
      if (required) copier.write(extras, variant);
      return required;
    }
    const { size, aggregate } = expression ? copier.typeFacts() : UNKNOWN_TYPE;
    const target = { size, isHostPointer: variant === VARIANT.host, aggregate };
    const location = expression && job.statics.locate(variable, expression, target, home);
    // With no location at all, GDB would look for a host symbol of that name. An empty one means optimized out.
    if (location === undefined && hasLocation) copier.write(extras | EXTRA.locationExpression, variant).uleb(0);
    else if (location === undefined) copier.write(extras, variant);
    else {
      const isList = typeof location === 'number';
      // LLDB takes a variable without `DW_OP_addr` for a local, and hides it in host frames, unless it has a linkage name.
      const seemsLocal = isList || (!job.guestAddresses && location.buffer[0] !== DW_OP.addr);
      const name = seemsLocal && job.ledger.tolerate(() => !variable.holderOf(DW_AT.linkage_name) && variable.name);
      const form = isList ? EXTRA.locationList : EXTRA.locationExpression;
      const out = copier.write(extras | form | (name ? EXTRA.linkageName : 0), variant);
      if (isList) out.u32(location);
      else writeCountedExpression(out, location);
      if (name) out.u32(job.output.string(name));
    }
    if (job.pointerTwins && expression && target?.isHostPointer && extras !== 0) {
      const twin = job.statics.locate(variable, expression, { ...target, isHostPointer: false }, home);
      writeTwin(this.writer, variable, twin);
    }
    return true;
  }

  private staticExpression(variable: Entry): WasmExpression | undefined {
    const [source] = variable.locations();
    const expression = source?.to === Infinity ? this.writer.job.program.location(source, variable) : undefined;
    return expression && !needsFrame(expression) ? expression : undefined;
  }
}

/** clang puts an inlined function's types in a subprogram with no attributes, and GDB reads no members in there. */
function bringsNothing(scope: Entry): boolean {
  return hasCode(scope) || (scope.tag === DW_TAG.subprogram && scope.abbreviation.specs.length === 0);
}

function mayNeedStandIn(tag: number): boolean {
  return isPointerTag(tag) || tag === DW_TAG.base_type || tag === DW_TAG.ptr_to_member_type;
}

export function needsFrame({ usesFrameBase, slots }: WasmExpression): boolean {
  return usesFrameBase || slots.some(({ kind }) => kind !== 'global');
}
