import { DW_AT, DW_FORM, DW_TAG } from '../../src/read/dwarf/constants.js';
import { Shape } from '../../writer/abbreviations.js';
import type { Attribute } from '../../writer/attributes.js';
import { EntryBuilder } from '../../writer/entry-builder.js';
import type { SectionWriter } from '../../writer/section.js';
import { NAMES } from '../pointers/protocol.js';
import type { Containers } from './containers.js';
import type { Copier } from './copier.js';
import type { OutputUnit } from './output-unit.js';
import type { References } from './references.js';

const { ref4, strp, data1 } = DW_FORM;
const TYPE = [DW_AT.type, ref4];
const NAME = [DW_AT.name, strp];
const SIZE = [DW_AT.byte_size, data1];
const SHAPES = {
  base: new Shape(DW_TAG.base_type, false, [...NAME, ...SIZE, DW_AT.encoding, data1]),
  alias: new Shape(DW_TAG.typedef, false, [...NAME, ...TYPE]),
  twoFaced: new Shape(DW_TAG.typedef, false, [...TYPE, DW_AT.specification, ref4, DW_AT.abstract_origin, ref4]),
  wrapper: new Shape(DW_TAG.structure_type, true, SIZE),
  constant: new Shape(DW_TAG.const_type, false, TYPE),
  member: new Shape(DW_TAG.member, false, [...NAME, ...TYPE, DW_AT.data_member_location, data1]),
  array: new Shape(DW_TAG.array_type, true, TYPE),
  count: new Shape(DW_TAG.subrange_type, false, [DW_AT.count, data1]),
};

/** An offset in the unit, or a function that writes a reference. */
type Target = number | ((out: SectionWriter) => void);
const refer = (out: SectionWriter, target: Target): unknown =>
  typeof target === 'number' ? out.u32(target) : target(out);

/** Writes the types that stand in for those that a debugger would misread. Each method returns an offset in the unit. */
export class TypeWriter {
  private readonly shared = new Map<string, number>();

  constructor(
    readonly unit: OutputUnit,
    readonly copier: Copier,
    readonly references: References,
    readonly containers: Containers,
  ) {}

  /** For the kinds of entry that are many. */
  entry(shape: Shape, writeAttributes: (out: SectionWriter) => void): number {
    const offset = this.unit.position;
    writeAttributes(this.unit.output.entry(shape));
    return offset;
  }

  make(tag: number, attributes: Attribute[], hasChildren: boolean = false): number {
    const offset = this.unit.position;
    new EntryBuilder(this.unit.output, tag).add(...attributes).write(hasChildren);
    return offset;
  }

  /** For an entry that the unit needs only once. */
  once(key: string, write: () => number): number {
    const offset = this.shared.get(key) ?? write();
    this.shared.set(key, offset);
    return offset;
  }

  base(name: string, size: number, encoding: number): number {
    const { output } = this.unit;
    return this.once(name, () => this.entry(SHAPES.base, (out) => out.u32(output.string(name)).u8(size).u8(encoding)));
  }

  alias(name: string, type: Target): number {
    return this.entry(SHAPES.alias, (out) => refer(out.u32(this.unit.output.string(name)), type));
  }

  array(count: number, element: Target, shape: Shape = SHAPES.array): number {
    const offset = this.entry(shape, (out) => refer(out, element));
    this.unit.output.entry(SHAPES.count).u8(count).u8(0);
    return offset;
  }

  /** `const`, of the entry that is written next. */
  constantOfNext(): number {
    return this.entry(SHAPES.constant, (out) => out.u32(this.unit.position + 4));
  }

  /** A structure. The first member fills it; the second, if any, is empty and lies at its end. */
  wrapper(size: number, members: Record<string, number>): number {
    const { output } = this.unit;
    const offset = this.entry(SHAPES.wrapper, (out) => out.u8(size));
    Object.entries(members).forEach(([name, type], position) => {
      this.entry(SHAPES.member, (out) =>
        out
          .u32(output.string(name))
          .u32(type)
          .u8(position * size),
      );
    });
    output.info.u8(0);
    return offset;
  }

  /**
   * One typedef that is another type to each debugger. GDB takes an entry's own `DW_AT_type` and follows only its last
   * origin, which is empty. LLDB lets the attributes of `DW_AT_specification` override the entry's own.
   */
  withFaces(forGdb: Target, forLldb: number): number {
    const nothing = this.once('', () => this.make(DW_TAG.typedef, []));
    return this.entry(SHAPES.twoFaced, (out) => {
      refer(out, forGdb);
      out.u32(forLldb).u32(nothing);
    });
  }

  /** The same, where LLDB's face is a wrapper for its script to show. */
  twoFaced(forGdb: number, label: string, wrapper: number): number {
    return this.withFaces(forGdb, this.alias(NAMES.typePrefix + label, wrapper));
  }
}
