import { DW_AT, DW_ATE, DW_FORM, DW_LANG, DW_OP, DW_TAG } from '../../src/read/dwarf/constants.js';
import type { Entry } from '../../src/read/dwarf/entry.js';
import { Shape } from '../../writer/abbreviations.js';
import { writeCountedExpression } from '../../writer/lists.js';
import { SectionWriter } from '../../writer/section.js';
import { writeRebase } from '../expression/arithmetic.js';
import { factsOf, isAggregateTag, isPointerTag, typeLabel, underlying } from '../source/types.js';
import { VARIANT } from './placements.js';
import { EXTRA } from './plan.js';
import type { SourceView } from './source-view.js';
import type { UnitWriter } from './unit-writer.js';
import { virtualBaseOf } from './virtual.js';

const { ref4, strp, data1, udata, exprloc } = DW_FORM;
const TYPE = [DW_AT.type, ref4];
const NAME = [DW_AT.name, strp];
const SIZE = [DW_AT.byte_size, data1];
const REBASE = [DW_AT.data_location, exprloc];
const SHAPES = {
  base: new Shape(DW_TAG.base_type, false, [...NAME, ...SIZE, DW_AT.encoding, data1]),
  alias: new Shape(DW_TAG.typedef, false, [...NAME, ...TYPE]),
  voidAlias: new Shape(DW_TAG.typedef, false, NAME),
  nothing: new Shape(DW_TAG.typedef, false, []),
  twoFaced: new Shape(DW_TAG.typedef, false, [...TYPE, DW_AT.specification, ref4, DW_AT.abstract_origin, ref4]),
  wrapper: new Shape(DW_TAG.structure_type, true, SIZE),
  constant: new Shape(DW_TAG.const_type, false, TYPE),
  constantVoid: new Shape(DW_TAG.const_type, false, []),
  method: new Shape(DW_TAG.subprogram, false, [...NAME, ...TYPE, DW_AT.declaration, DW_FORM.flag_present]),
  plainBase: new Shape(DW_TAG.inheritance, false, [
    ...TYPE,
    DW_AT.data_member_location,
    data1,
    DW_AT.virtuality,
    data1,
  ]),
  member: new Shape(DW_TAG.member, false, [...NAME, ...TYPE, DW_AT.data_member_location, data1]),
  memberName: new Shape(DW_TAG.member, false, NAME),
  array: new Shape(DW_TAG.array_type, true, TYPE),
  rebasedArray: new Shape(DW_TAG.array_type, true, [...TYPE, ...REBASE]),
  count: new Shape(DW_TAG.subrange_type, false, [DW_AT.count, data1]),
};
const shapesByTag = (tags: number[], hasChildren: boolean, specs: number[]): Record<number, Shape> =>
  Object.fromEntries(tags.map((tag) => [tag, new Shape(tag, hasChildren, specs)]));
const POINTERS = shapesByTag([DW_TAG.pointer_type, DW_TAG.reference_type, DW_TAG.rvalue_reference_type], false, [
  ...SIZE,
  ...TYPE,
]);
const REBASED = shapesByTag([DW_TAG.structure_type, DW_TAG.class_type, DW_TAG.union_type], true, [
  DW_AT.byte_size,
  udata,
  ...REBASE,
]);
const C_LANGUAGES: (number | undefined)[] = [DW_LANG.C89, DW_LANG.C, DW_LANG.C99, DW_LANG.C11, DW_LANG.C17];
const QUAD_SIZE = 16;
const HOST_POINTER_SIZE = 8;

/**
 * Types that a native debugger would misread as they are. `docs/pointers.md` explains the scheme.
 *
 * Most become a typedef with two faces. GDB takes an entry's own `DW_AT_type` and follows only its last origin, which
 * is empty; LLDB lets the attributes of `DW_AT_specification` override the entry's own. So each gets a type of its own.
 */
export class StandIns {
  /** Entries that the unit needs only once, by name. */
  private readonly shared = new Map<string, number>();
  private readonly rebase = new SectionWriter();
  private language: number | undefined = undefined;

  constructor(private readonly writer: UnitWriter) {}

  replaces(type: Entry): boolean {
    const { tag } = type;
    const { guestAddresses, map } = this.writer.job;
    if (tag !== DW_TAG.base_type) return tag === DW_TAG.ptr_to_member_type || (isPointerTag(tag) && !guestAddresses);
    const encoding = type.number(DW_AT.encoding);
    const parts = encoding === DW_ATE.float ? 1 : encoding === DW_ATE.complex_float ? 2 : 0;
    return map.arch === 'x86_64' && parts > 0 && type.number(DW_AT.byte_size) === parts * QUAD_SIZE;
  }

  write(view: SourceView, type: Entry): void {
    this.writer.containers.enterHidden();
    const { tag } = type;
    const offset = isPointerTag(tag)
      ? this.guestPointer(type)
      : tag === DW_TAG.base_type
        ? this.quad(type)
        : this.memberPointer(type);
    view.placements.record(type.offset, VARIANT.plain, offset);
  }

  /** An 8-byte pointer to the plain type, or an alias or qualifier of one. */
  writeHostPointer(view: SourceView, type: Entry): void {
    const { copier, containers, job } = this.writer;
    containers.enterHidden();
    copier.read(view, type.offset);
    view.placements.record(type.offset, VARIANT.host, this.writer.position);
    // LLDB would accept an assignment, and change only its own copy.
    if (job.pointerTwins && type.tag === DW_TAG.pointer_type) this.constantOfNext();
    if (isPointerTag(type.tag)) copier.writeCopy(EXTRA.childless | EXTRA.byteSize).u8(HOST_POINTER_SIZE);
    else copier.writeCopy(EXTRA.childless, VARIANT.host);
  }

  /** To LLDB a virtual base is an empty one, a captured `this` is `__this`, and a result that it would misread is `void`. */
  writeConcealed(view: SourceView, entry: Entry): void {
    this.writer.containers.enterHidden();
    const offset =
      entry.tag === DW_TAG.inheritance
        ? this.emptyBase(entry)
        : entry.tag === DW_TAG.member
          ? this.entry(SHAPES.memberName, (out) => out.u32(this.writer.job.output.string('__this')))
          : this.voidResult(entry);
    view.placements.record(entry.offset, VARIANT.concealed, offset);
  }

  /** A nameless copy of a structure's data members. It stands in the open, as GDB reads members nowhere else. */
  writeRebased(view: SourceView, structure: Entry): void {
    const { copier, containers, job } = this.writer;
    const size = structure.number(DW_AT.byte_size) ?? 0;
    const { index } = structure;
    const { tags, ends, offsets } = view.unit.entries;
    containers.leave();
    view.placements.record(structure.offset, VARIANT.rebased, this.writer.position);
    this.writeRebase(job.output.entry(REBASED[structure.tag]).uleb(size));
    for (let child = index + 1; child < ends[index]; child = ends[child]) {
      const isData = tags[child] === DW_TAG.member || tags[child] === DW_TAG.inheritance;
      if (isData && !copier.read(view, offsets[child]).isDeclaration) copier.writeCopy(EXTRA.childless);
    }
    job.output.info.u8(0);
  }

  /** A method takes no room. It tells LLDB's script the base's type, and where the virtual table has its offset. */
  private emptyBase(inheritance: Entry): number {
    const { references, job } = this.writer;
    const { type, slot } = virtualBaseOf(inheritance);
    const empty = this.entry(SHAPES.wrapper, (out) => out.u8(1));
    job.output.entry(SHAPES.method).u32(job.output.string(`__virtual_${slot}`));
    references.writeTo(type);
    job.output.info.u8(0);
    return this.entry(SHAPES.plainBase, (out) => out.u32(empty).u8(0).u8(0));
  }

  private voidResult(type: Entry): number {
    const name = this.writer.job.output.string(typeLabel(type, false));
    // With no type of its own, the alias would override nothing.
    const empty = this.once('const void', () => this.entry(SHAPES.constantVoid, () => {}));
    const named = this.entry(SHAPES.alias, (out) => out.u32(name).u32(empty));
    return this.withFaces(() => this.writer.references.writeTo(type), named);
  }

  /** A pointer as it lies in linear memory. LLDB takes every pointer to be 8 bytes wide, so it gets a structure. */
  private guestPointer(pointer: Entry): number {
    const { references } = this.writer;
    const size = factsOf(pointer).size;
    const label = typeLabel(pointer, this.isC(pointer));
    const target = this.pointee(pointer);
    const forGdb = this.entry(POINTERS[pointer.tag], (out) => {
      out.u8(size);
      if (target === undefined) references.writeTo(pointer.reference(DW_AT.type));
      else out.u32(target);
    });
    const address = this.base(size === 4 ? 'unsigned int' : 'unsigned long long', size, DW_ATE.unsigned);
    // A member of no size, from which LLDB's script learns what the pointer points at.
    const witness = this.array(SHAPES.array, 0, () => references.writeTo(pointer, VARIANT.host));
    return this.twoFaced(forGdb, label, this.wrapper(size, { __guest: address, __host: witness }));
  }

  /** What GDB's guest pointer points at: a type that adds the memory's base to its own address. */
  private pointee(pointer: Entry): number | undefined {
    const { references, job } = this.writer;
    const declared = pointer.reference(DW_AT.type);
    const type = underlying(declared);
    // GDB keeps one pointer type for each target, so guest and host pointers must not share `void`.
    if (!type)
      return this.once('void', () => this.entry(SHAPES.voidAlias, (out) => out.u32(job.output.string('void'))));
    if (!job.hostPointers || type.tag === DW_TAG.subroutine_type) return undefined;
    const array = this.canRebase(type)
      ? undefined
      : this.array(SHAPES.rebasedArray, 1, (out) => {
          references.writeTo(declared);
          this.writeRebase(out);
        });
    // The alias makes GDB print the pointer's type as the source has it.
    return this.entry(SHAPES.alias, (out) => {
      out.u32(job.output.string(typeLabel(declared, this.isC(pointer))));
      if (array === undefined) references.writeTo(type, VARIANT.rebased);
      else out.u32(array);
    });
  }

  /** GDB reads the discriminants of Rust's enums before it moves a structure, but after it moves an array. */
  private canRebase(type: Entry): boolean {
    return isAggregateTag(type.tag) && !type.has(DW_AT.declaration) && this.languageOf(type) !== DW_LANG.Rust;
  }

  /** Wasm's `long double` is binary128, which x86-64 debuggers would read as the x87 format. */
  private quad(type: Entry): number {
    const size = factsOf(type).size;
    const bits = this.base('unsigned __int128', QUAD_SIZE, DW_ATE.unsigned);
    const label = typeLabel(type, false);
    const quad = this.base('_Float128', QUAD_SIZE, DW_ATE.float);
    const named = this.entry(SHAPES.alias, (out) => out.u32(this.writer.job.output.string(label)).u32(quad));
    if (size === QUAD_SIZE) return this.twoFaced(named, label, this.wrapper(size, { __binary128: bits }));
    const pair = (part: number): number => this.array(SHAPES.array, 2, (out) => out.u32(part));
    return this.twoFaced(pair(quad), label, this.wrapper(size, { __binary128: pair(bits) }));
  }

  /** Debuggers ignore a member pointer's size, so it becomes the number that it is. */
  private memberPointer(type: Entry): number {
    const isMethod = underlying(type.reference(DW_AT.type))?.tag === DW_TAG.subroutine_type;
    const { addressSize } = type.unit;
    const number = this.base(addressSize === 4 ? 'int' : 'long long', addressSize, DW_ATE.signed);
    return isMethod ? this.array(SHAPES.array, 2, (out) => out.u32(number)) : number;
  }

  private twoFaced(forGdb: number, label: string, forLldb: number): number {
    // The prefix keeps LLDB's own formatters, which go by name, off the wrapper.
    const name = this.writer.job.output.string(`__guest ${label}`);
    const named = this.entry(SHAPES.alias, (out) => out.u32(name).u32(forLldb));
    return this.withFaces((out) => out.u32(forGdb), named);
  }

  private withFaces(writeForGdb: (out: SectionWriter) => void, forLldb: number): number {
    const nothing = this.once('', () => this.entry(SHAPES.nothing, () => {}));
    return this.entry(SHAPES.twoFaced, (out) => {
      writeForGdb(out);
      out.u32(forLldb).u32(nothing);
    });
  }

  private constantOfNext(): void {
    this.entry(SHAPES.constant, (out) => out.u32(this.writer.position + 4));
  }

  /** The first member fills it; the second, if any, is empty and lies at its end. */
  private wrapper(size: number, members: Record<string, number>): number {
    const { output } = this.writer.job;
    return this.entry(SHAPES.wrapper, (out) => {
      out.u8(size);
      Object.entries(members).forEach(([name, type], position) => {
        output
          .entry(SHAPES.member)
          .u32(output.string(name))
          .u32(type)
          .u8(position * size);
      });
      out.u8(0);
    });
  }

  private array(shape: Shape, count: number, writeAttributes: (out: SectionWriter) => void): number {
    const offset = this.entry(shape, writeAttributes);
    this.writer.job.output.entry(SHAPES.count).u8(count).u8(0);
    return offset;
  }

  private base(name: string, size: number, encoding: number): number {
    const { output } = this.writer.job;
    return this.once(name, () => this.entry(SHAPES.base, (out) => out.u32(output.string(name)).u8(size).u8(encoding)));
  }

  private writeRebase(out: SectionWriter): void {
    const { job, home } = this.writer;
    if (this.rebase.length === 0)
      writeRebase(this.rebase.u8(DW_OP.push_object_address), job.statics.inputsForTypes(home));
    writeCountedExpression(out, this.rebase);
  }

  private entry(shape: Shape, writeAttributes: (out: SectionWriter) => void): number {
    const offset = this.writer.position;
    writeAttributes(this.writer.job.output.entry(shape));
    return offset;
  }

  private once(key: string, write: () => number): number {
    const offset = this.shared.get(key) ?? write();
    this.shared.set(key, offset);
    return offset;
  }

  private languageOf({ unit }: Entry): number | undefined {
    if (unit !== this.writer.source) return unit.root.number(DW_AT.language);
    this.language ??= unit.root.number(DW_AT.language);
    return this.language;
  }

  private isC(entry: Entry): boolean {
    return C_LANGUAGES.includes(this.languageOf(entry));
  }
}
