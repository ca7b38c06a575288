import { DW_AT, DW_TAG } from '../../src/read/dwarf/constants.js';
import { Entry } from '../../src/read/dwarf/entry.js';
import type { Unit } from '../../src/read/dwarf/unit.js';
import { unlessDamaged } from '../../src/read/errors.js';

/** Types that are made of their `DW_AT_type` itself. A way back through a pointer is legal. */
const DERIVED: number[] = [
  ...[DW_TAG.typedef, DW_TAG.const_type, DW_TAG.volatile_type, DW_TAG.restrict_type, DW_TAG.atomic_type],
  ...[DW_TAG.array_type, DW_TAG.subrange_type, DW_TAG.enumeration_type],
];
const ORIGINS: number[] = [DW_AT.abstract_origin, DW_AT.specification, DW_AT.signature];
const MAX_STEPS = 1000;

/** Whether a debugger follows this reference at once, and on from there without end. */
export const isFollowed = (tag: number, name: number): boolean =>
  name === DW_AT.type ? DERIVED.includes(tag) : ORIGINS.includes(name);

function next(entry: Entry): Entry | undefined {
  const { tag, specs } = entry.abbreviation;
  for (const { name } of specs) if (isFollowed(tag, name)) return entry.reference(name);
  return undefined;
}

/** Whether such references, from the entry at `offset`, never end. GDB and LLDB would overflow their stacks. */
export function leadsInCircles(unit: Unit, offset: number): boolean {
  let entry: Entry | undefined = new Entry(unit, offset);
  const step = (): Entry | undefined => next(entry as Entry);
  for (let steps = 0; entry && steps < MAX_STEPS; steps++) entry = unlessDamaged(step);
  return entry !== undefined;
}
