import { DW_AT, DW_FORM, DW_OP, DW_TAG } from '../../src/read/dwarf/constants.js';
import { Shape } from '../../writer/abbreviations.js';
import type { TypeWriter } from '../entries/type-writer.js';
import type { PointerForm, UnitPointers } from './form.js';
import { ANNOUNCEMENT } from './protocol.js';

const POINTER = new Shape(DW_TAG.pointer_type, false, [DW_AT.byte_size, DW_FORM.data1, DW_AT.type, DW_FORM.ref4]);
/** GDB reads a pointer type only when something refers to it. */
const USE = new Shape(DW_TAG.typedef, false, [DW_AT.type, DW_FORM.ref4]);
export const OBJECT_TYPES = new Set<number>([
  ...[DW_TAG.base_type, DW_TAG.enumeration_type, DW_TAG.pointer_type, DW_TAG.array_type],
  ...[DW_TAG.structure_type, DW_TAG.class_type, DW_TAG.union_type],
  ...[DW_TAG.typedef, DW_TAG.const_type, DW_TAG.volatile_type, DW_TAG.atomic_type],
]);

/**
 * GDB gives `&x` the size of the unit's own pointer to that type, or else of a host pointer, and refuses to compare
 * pointers of two sizes. So every type gets a guest pointer.
 */
function forUnit({ unit, copier }: TypeWriter): UnitPointers {
  /** Pairs of a type's offset and its unit's address size. */
  const types: number[] = [];
  copier.onPlace = (tag, view) => {
    if (OBJECT_TYPES.has(tag)) types.push(unit.position, view.unit.addressSize);
  };
  const finish = (): void => {
    for (let i = 0; i < types.length; i += 2) {
      const pointer = unit.position;
      const out = unit.output.entry(POINTER);
      out.u8(types[i + 1]).u32(types[i]);
      unit.output.entry(USE).u32(pointer);
    }
  };
  return { widensVariables: false, finish };
}

/** Every pointer and every `&variable` is the guest's own number, for GDB behind the relay. */
export const guestForm: PointerForm = {
  writeDisplacement: (out) => out.u8(DW_OP.const8u).u64(ANNOUNCEMENT).u8(DW_OP.or).u8(DW_OP.deref_size).u8(1),
  isServed: true,
  forbidsCalls: true,
  isForLldb: false,
  forUnit,
};
