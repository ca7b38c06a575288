import { DW_AT, DW_TAG } from '../../src/read/dwarf/constants.js';
import type { Entry } from '../../src/read/dwarf/entry.js';
import { unlessDamaged } from '../../src/read/errors.js';
import { factsOf } from './types.js';

/** Past this many entries, the bytes count as data. */
const MAX_VISITS = 200;

/** Whether bytes `[from, to)` of a structure are certain to belong to no member. */
export function isPadding(structure: Entry | undefined, from: number, to: number): boolean {
  let visits = 0;
  function isFree(aggregate: Entry | undefined, start: number): boolean {
    if (!aggregate || aggregate.has(DW_AT.declaration)) return false;
    return aggregate.children().every((child) => {
      if (++visits > MAX_VISITS || child.tag === DW_TAG.variant_part) return false;
      const isPart = child.tag === DW_TAG.member || child.tag === DW_TAG.inheritance;
      if (!isPart || child.has(DW_AT.declaration)) return true;
      const offset = child.attribute(DW_AT.data_member_location, 'constant')?.value;
      const facts = factsOf(child.type);
      if (offset === undefined || facts.size === 0) return false;
      return start + offset >= to || start + offset + facts.size <= from || isFree(facts.aggregate, start + offset);
    });
  }
  return unlessDamaged(() => isFree(structure, 0)) === true;
}
