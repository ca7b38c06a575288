import { DW_AT, DW_ATE, DW_FORM, DW_LANG, DW_OP, DW_TAG } from '../../src/read/dwarf/constants.js';
import type { Entry } from '../../src/read/dwarf/entry.js';
import { Shape } from '../../writer/abbreviations.js';
import { attribute } from '../../writer/attributes.js';
import { writeCountedExpression } from '../../writer/lists.js';
import { SectionWriter } from '../../writer/section.js';
import { VARIANT, type Variant } from '../entries/placements.js';
import type { SourceView } from '../entries/source-view.js';
import type { TypeWriter } from '../entries/type-writer.js';
import { writeRebase } from '../expression/arithmetic.js';
import { POINTER_SIZE } from '../expression/places.js';
import { factsOf, isAggregateTag, isPointerTag, typeLabel, underlying } from '../source/types.js';
import type { PointerForm, UnitPointers } from './form.js';
import { NAMES } from './protocol.js';

const TYPE = [DW_AT.type, DW_FORM.ref4];
const REBASE = [DW_AT.data_location, DW_FORM.exprloc];
const shapesByTag = (tags: number[], hasChildren: boolean, specs: number[]): Record<number, Shape> =>
  Object.fromEntries(tags.map((tag) => [tag, new Shape(tag, hasChildren, specs)]));
const POINTER_TAGS = [DW_TAG.pointer_type, DW_TAG.reference_type, DW_TAG.rvalue_reference_type];
const POINTERS = shapesByTag(POINTER_TAGS, false, [DW_AT.byte_size, DW_FORM.data1, ...TYPE]);
const AGGREGATE_TAGS = [DW_TAG.structure_type, DW_TAG.class_type, DW_TAG.union_type];
const REBASED = shapesByTag(AGGREGATE_TAGS, true, [DW_AT.byte_size, DW_FORM.udata, ...REBASE]);
const REBASED_ARRAY = new Shape(DW_TAG.array_type, true, [...TYPE, ...REBASE]);
const NAMED_ARRAY = new Shape(DW_TAG.array_type, true, [DW_AT.name, DW_FORM.strp, ...TYPE, ...REBASE]);
/** `debugger/redwarf_for_gdb/kinds.py` knows a box by it. */
const BOX_MEMBER = '__value';
const BOXED = new Shape(DW_TAG.member, false, [DW_AT.name, DW_FORM.strp, ...TYPE]);
const VOID_ALIAS = new Shape(DW_TAG.typedef, false, [DW_AT.name, DW_FORM.strp]);
const SCALAR_TAGS: number[] = [DW_TAG.base_type, DW_TAG.enumeration_type, DW_TAG.pointer_type];
const HOST_SIZE = [attribute.byte(DW_AT.byte_size, POINTER_SIZE)];
const C_LANGUAGES: (number | undefined)[] = [DW_LANG.C89, DW_LANG.C, DW_LANG.C99, DW_LANG.C11, DW_LANG.C17];

export class HostPointers implements UnitPointers {
  readonly widensVariables: boolean;
  private readonly rebase = new SectionWriter();

  constructor(protected readonly types: TypeWriter) {
    this.widensVariables = types.unit.job.map.memories[0] !== undefined;
  }

  writeType(view: SourceView, type: Entry, variant: Variant): void {
    const { unit, containers } = this.types;
    // GDB reads members only in the open.
    if (variant === VARIANT.rebased) containers.leave();
    else containers.enterHidden();
    view.placements.record(type.offset, variant, variant === VARIANT.plain ? this.guestPointer(type) : unit.position);
    if (variant === VARIANT.host) this.writeWidened(view, type);
    else if (variant === VARIANT.rebased) this.writeRebased(view, type);
  }

  /** An 8-byte pointer to the plain type, or an alias or qualifier of one. */
  protected writeWidened(view: SourceView, { tag, offset }: Entry): void {
    if (isPointerTag(tag)) this.types.copier.writeAgain(view, offset, false, HOST_SIZE);
    else this.types.copier.writeAgain(view, offset, false, [], VARIANT.host);
  }

  /** A nameless copy of a structure's data members, which adds the memory's base to its own address. */
  private writeRebased(view: SourceView, structure: Entry): void {
    const { copier, unit } = this.types;
    const size = structure.number(DW_AT.byte_size) ?? 0;
    const { index } = structure;
    const { tags, ends, offsets } = view.unit.entries;
    this.writeRebase(unit.output.entry(REBASED[structure.tag]).uleb(size));
    for (let child = index + 1; child < ends[index]; child = ends[child]) {
      const isData = tags[child] === DW_TAG.member || tags[child] === DW_TAG.inheritance;
      if (isData && !copier.planOf(view, offsets[child]).isDeclaration) copier.writeAgain(view, offsets[child], false);
    }
    unit.output.info.u8(0);
  }

  /** A pointer as it lies in linear memory. LLDB takes every pointer to be 8 bytes wide, so it gets a structure. */
  private guestPointer(pointer: Entry): number {
    const { types } = this;
    const size = factsOf(pointer).size;
    const label = typeLabel(pointer, this.isC(pointer));
    const target = this.pointee(pointer);
    const forGdb = types.entry(POINTERS[pointer.tag], (out) => {
      out.u8(size);
      if (target === undefined) types.references.writeTo(pointer.reference(DW_AT.type));
      else out.u32(target);
    });
    const address = types.base(size === 4 ? 'unsigned int' : 'unsigned long long', size, DW_ATE.unsigned);
    const widened = types.array(0, () => types.references.writeTo(pointer, VARIANT.host));
    const forLldb = types.wrapper(size, { [NAMES.guestAddress]: address, [NAMES.hostPointer]: widened });
    return types.twoFaced(forGdb, label, forLldb);
  }

  /** What GDB's guest pointer points at: a type that adds the memory's base to its own address. */
  private pointee(pointer: Entry): number | undefined {
    const { types } = this;
    const { references, unit } = types;
    const declared = pointer.reference(DW_AT.type);
    const type = underlying(declared);
    // GDB keeps one pointer type for each target, so guest and host pointers must not share `void`.
    if (!type) return types.once('void', () => types.entry(VOID_ALIAS, (out) => out.u32(unit.output.string('void'))));
    if (!this.widensVariables || type.tag === DW_TAG.subroutine_type) return undefined;
    const writeElement = (out: SectionWriter): void => {
      references.writeTo(declared);
      this.writeRebase(out);
    };
    const isRust = this.languageOf(pointer) === DW_LANG.Rust;
    const label = typeLabel(declared, this.isC(pointer));
    // GDB 13 divides by the size of what a `&str` points at, and an alias has none until something resolves it.
    if (SCALAR_TAGS.includes(type.tag)) return isRust ? this.box(declared) : types.alias(label, this.box(declared));
    if (isRust) return types.array(1, (out) => writeElement(out.u32(unit.output.string(label))), NAMED_ARRAY);
    const array = this.canRebase(type) ? undefined : types.array(1, writeElement, REBASED_ARRAY);
    // The alias makes GDB print the pointer's type as the source has it.
    return types.alias(label, array ?? (() => references.writeTo(type, VARIANT.rebased)));
  }

  /** A structure around a scalar. An array of one would stand for its address in `p->count[2] + 1`, which is wrong. */
  private box(scalar: Entry | undefined): number {
    const { references, unit, containers } = this.types;
    containers.leave();
    const offset = this.types.entry(REBASED[DW_TAG.structure_type], (out) =>
      this.writeRebase(out.uleb(factsOf(scalar).size)),
    );
    unit.output.entry(BOXED).u32(unit.output.string(BOX_MEMBER));
    references.writeTo(scalar);
    unit.output.info.u8(0);
    containers.enterHidden();
    return offset;
  }

  /** GDB reads the discriminants of Rust's enums before it moves a structure, but after it moves an array. */
  private canRebase(type: Entry): boolean {
    return isAggregateTag(type.tag) && !type.has(DW_AT.declaration) && this.languageOf(type) !== DW_LANG.Rust;
  }

  private writeRebase(out: SectionWriter): void {
    const { rebase, types } = this;
    if (rebase.length === 0) writeRebase(rebase.u8(DW_OP.push_object_address), types.unit.statics.inputsForTypes);
    writeCountedExpression(out, rebase);
  }

  private languageOf({ unit }: Entry): number | undefined {
    return this.types.unit.view(unit).language;
  }

  private isC(entry: Entry): boolean {
    return C_LANGUAGES.includes(this.languageOf(entry));
  }
}

/** A pointer variable is a computed host address, and a pointer in memory has two faces. It needs no help at run time. */
export const hostForm: PointerForm = {
  writeDisplacement() {},
  isServed: false,
  forbidsCalls: false,
  isForLldb: true,
  forUnit: (types) => new HostPointers(types),
};
