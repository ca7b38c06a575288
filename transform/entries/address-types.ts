import { DW_AT, DW_FORM, DW_TAG } from '../../src/read/dwarf/constants.js';
import { Shape } from '../../writer/abbreviations.js';
import type { UnitWriter } from './unit-writer.js';

const POINTER = new Shape(DW_TAG.pointer_type, false, [DW_AT.byte_size, DW_FORM.data1, DW_AT.type, DW_FORM.ref4]);
/** GDB reads a pointer type only when something refers to it. */
const USE = new Shape(DW_TAG.typedef, false, [DW_AT.type, DW_FORM.ref4]);
const OBJECT_TYPES = new Set<number>([
  ...[DW_TAG.base_type, DW_TAG.enumeration_type, DW_TAG.pointer_type, DW_TAG.array_type],
  ...[DW_TAG.structure_type, DW_TAG.class_type, DW_TAG.union_type],
  ...[DW_TAG.typedef, DW_TAG.const_type, DW_TAG.volatile_type, DW_TAG.atomic_type],
]);

/**
 * GDB gives `&x` the size of the unit's own pointer to that type, or else of a host pointer, and refuses to compare
 * pointers of two sizes. Where all addresses are the guest's, every type therefore gets a guest pointer.
 */
export class AddressTypes {
  /** Pairs of a type's offset and its unit's address size. */
  private readonly types: number[] = [];

  constructor(private readonly writer: UnitWriter) {}

  /** For the entry that is about to be written. */
  note(tag: number, addressSize: number): void {
    if (this.writer.job.guestAddresses && OBJECT_TYPES.has(tag)) this.types.push(this.writer.position, addressSize);
  }

  write(): void {
    const { types, writer } = this;
    for (let i = 0; i < types.length; i += 2) {
      const pointer = writer.position;
      writer.job.output
        .entry(POINTER)
        .u8(types[i + 1])
        .u32(types[i]);
      writer.job.output.entry(USE).u32(pointer);
    }
  }
}
