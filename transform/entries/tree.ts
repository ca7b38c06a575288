import { DW_AT, DW_TAG } from '../../src/read/dwarf/constants.js';
import type { Entry } from '../../src/read/dwarf/entry.js';
import type { Unit } from '../../src/read/dwarf/unit.js';
import { attribute } from '../../writer/attributes.js';
import type { Job } from '../job.js';
import type { UnitPointers } from '../pointers/form.js';
import { hasCode } from '../source/program.js';
import { isPointerTag } from '../source/types.js';
import { isVariableTag } from '../source/variables.js';
import { isForeign, writeForeign } from '../workarounds/foreign-types.js';
import { declareDestructor, isCapturedThis, writeConcealed, writeOverridden } from '../workarounds/lldb-types.js';
import { isNamespaceTag } from './containers.js';
import { VARIANT, type Variant } from './placements.js';
import type { SourceView } from './source-view.js';
import type { TypeWriter } from './type-writer.js';
import type { VariableWriter } from './variables.js';

const INLINED = [attribute.byte(DW_AT.inline, 1)];
/** These mean nothing until something refers to them. */
const ON_DEMAND = new Set<number>([
  ...[DW_TAG.const_type, DW_TAG.volatile_type, DW_TAG.restrict_type, DW_TAG.atomic_type],
  ...[DW_TAG.array_type, DW_TAG.subroutine_type, DW_TAG.ptr_to_member_type],
]);
const SCOPES: number[] = [DW_TAG.subprogram, DW_TAG.lexical_block, DW_TAG.inlined_subroutine];

/** clang puts an inlined function's types in a subprogram with no attributes, and GDB reads no members in there. */
function bringsNothing(scope: Entry): boolean {
  return hasCode(scope) || (scope.tag === DW_TAG.subprogram && scope.abbreviation.specs.length === 0);
}

/** The outermost entry around this one that can be copied without any code: what a reference to it brings along. */
export function groupOf(unit: Unit, index: number): number {
  const { parents, tags } = unit.entries;
  for (let parent = parents[index]; parent > 0; index = parent, parent = parents[index]) {
    if (isNamespaceTag(tags[parent]) || (SCOPES.includes(tags[parent]) && bringsNothing(unit.entry(parent)))) break;
  }
  return index;
}

/** Copies the entries that describe no code: types, namespaces, statics and abstract functions. */
export class TreeWriter {
  private readonly job: Job;

  constructor(
    private readonly types: TypeWriter,
    private readonly pointers: UnitPointers,
    private readonly variables: VariableWriter,
    /** Writes the native functions that an entry with code describes. */
    private readonly writeCode: (view: SourceView, index: number) => void,
  ) {
    this.job = types.unit.job;
  }

  /** Copies what stands by itself in a unit. */
  writeRoots(view: SourceView): void {
    const { unit } = view;
    const { tags, ends, count, offsets } = unit.entries;
    for (let index = 1; index < count; index = isNamespaceTag(tags[index]) ? index + 1 : ends[index]) {
      const tag = tags[index];
      // Where pointer types are copied, they all stay: a cast to `T *` gets its size from the unit's own.
      if (tag === DW_TAG.subprogram || isNamespaceTag(tag) || ON_DEMAND.has(tag) || this.isFormsOwn(tag)) continue;
      // String literals have no name, and nothing can ask for them.
      if (tag === DW_TAG.variable && !this.job.ledger.tolerate(() => unit.entry(index).holderOf(DW_AT.name))) continue;
      if (!view.placements.has(offsets[index], VARIANT.plain)) this.writeGroup(view, index);
    }
  }

  writeGroup(view: SourceView, index: number): void {
    this.types.containers.enter(view, index);
    this.write(view, index);
  }

  /** Writes an entry that something refers to, although its surroundings did not bring it along. */
  writeOnDemand(view: SourceView, index: number, variant: Variant): void {
    const { types } = this;
    const { containers, copier, unit } = types;
    const entry = view.unit.entry(index);
    const { offset, tag } = entry;
    if (variant === VARIANT.concealed || (variant === VARIANT.plain && isForeign(entry, this.job.map))) {
      containers.enterHidden();
      view.placements.record(
        offset,
        variant,
        (variant === VARIANT.plain ? writeForeign : writeConcealed)(types, entry),
      );
    } else if (variant === VARIANT.abstract) {
      containers.enter(view, index);
      view.placements.record(offset, variant, unit.position);
      copier.writeAgain(view, offset, false, INLINED);
    } else if (variant !== VARIANT.plain || this.isFormsOwn(tag)) this.pointers.writeType?.(view, entry, variant);
    else {
      containers.enter(view, index);
      if (copier.planOf(view, offset).hasCode || isNamespaceTag(tag)) copier.write(view, offset, false);
      else this.write(view, index, true);
    }
  }

  /** Copies an entry and its children. A variable with no storage is left out unless it is `required`. */
  write(view: SourceView, index: number, required: boolean = false): void {
    const { job, types } = this;
    const { copier } = types;
    const { unit } = view;
    const { tags, offsets, ends } = unit.entries;
    const [tag, offset] = [tags[index], offsets[index]];
    const mayBeForeign = tag === DW_TAG.base_type || tag === DW_TAG.ptr_to_member_type;
    if (
      mayBeForeign ? job.ledger.tolerate(() => isForeign(unit.entry(index), job.map)) !== false : this.isFormsOwn(tag)
    )
      return;
    const plan = copier.planOf(view, offset);
    const hasChildren = ends[index] > index + 1;
    if (plan.hasCode && SCOPES.includes(tag)) this.writeCode(view, index);
    else if ((plan.isVirtual || plan.isClosure) && job.addressing.isForLldb && !job.addressing.flat)
      this.writeForLldb(view, unit.entry(index), plan.isVirtual);
    else {
      if (isVariableTag(tag)) {
        if (!this.variables.writeStatic(view, unit.entry(index), hasChildren, required)) return;
      } else if (isPointerTag(tag))
        copier.write(view, offset, hasChildren, [attribute.byte(DW_AT.byte_size, unit.addressSize)]);
      else if (tag === DW_TAG.member && plan.isDeclaration) {
        // Before DWARF 5 a static member is declared as a member, and its definition takes the type from there.
        copier.write(view, offset, hasChildren, [], this.variables.typeVariant(view, offset));
      } else copier.write(view, offset, hasChildren);
      if (hasChildren) this.writeChildren(view, index);
    }
  }

  writeChildren(view: SourceView, index: number): void {
    const { ends, tags } = view.unit.entries;
    const { omitsUnusedMethods, output } = this.job;
    for (let child = index + 1; child < ends[index]; child = ends[child]) {
      if (omitsUnusedMethods && tags[child] === DW_TAG.subprogram && this.isUnused(view.unit.entry(child))) continue;
      this.write(view, child);
    }
    output.info.u8(0);
  }

  /** A virtual base, a class with a virtual table, or a lambda's class. */
  private writeForLldb(view: SourceView, entry: Entry, isVirtual: boolean): void {
    const { types, job } = this;
    if (entry.tag === DW_TAG.inheritance) {
      writeOverridden(types, view, entry);
      return;
    }
    types.copier.write(view, entry.offset, true);
    if (isVirtual) {
      declareDestructor(types, view, entry);
      this.writeChildren(view, entry.index);
      return;
    }
    for (const child of entry.children()) {
      if (job.ledger.tolerate(() => isCapturedThis(child))) writeOverridden(types, view, child);
      else this.write(view, child.index);
    }
    job.output.info.u8(0);
  }

  private isFormsOwn(tag: number): boolean {
    return this.pointers.writeType !== undefined && isPointerTag(tag);
  }

  private isUnused(method: Entry): boolean {
    return (
      method.has(DW_AT.declaration) &&
      !method.has(DW_AT.virtuality) &&
      !this.types.references.usedFunctions.has(method.offset)
    );
  }
}
