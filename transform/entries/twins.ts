import { DW_AT, DW_FORM, DW_TAG } from '../../src/read/dwarf/constants.js';
import type { Entry } from '../../src/read/dwarf/entry.js';
import { EntryBuilder } from '../../writer/entry-builder.js';
import { writeCountedExpression } from '../../writer/lists.js';
import type { NativeLocation } from '../locations.js';
import type { UnitWriter } from './unit-writer.js';

/**
 * A host pointer is computed, so it has no address. Its twin is the guest's own variable, for LLDB's script to assign
 * to. LLDB lists no artificial variable, and the line in the name tells namesakes apart.
 */
export function writeTwin({ job, references }: UnitWriter, variable: Entry, location: NativeLocation): void {
  const facts = job.ledger.tolerate(() => ({
    name: variable.name,
    line: variable.holderOf(DW_AT.decl_line)?.number(DW_AT.decl_line) ?? 0,
    type: variable.type,
  }));
  if (location === undefined || !facts?.name) return;
  const name = `__guest_${facts.name}_${facts.line}`;
  const twin = new EntryBuilder(job.output, DW_TAG.variable).string(DW_AT.name, name).flag(DW_AT.artificial);
  if (typeof location === 'number') twin.sectionOffset(DW_AT.location, location);
  else writeCountedExpression(twin.add(DW_AT.location, DW_FORM.exprloc), location);
  twin.add(DW_AT.type, DW_FORM.ref4);
  twin.write();
  references.writeTo(facts.type);
}
