// LLDB lays classes out with clang, for the host. An 8-byte virtual table pointer there would displace the members
// after it, and a virtual base crashes it. So it is shown plain classes; GDB still sees the virtual ones.
import { Cursor } from '../../src/read/cursor.js';
import { DW_AT, DW_OP, DW_TAG } from '../../src/read/dwarf/constants.js';
import type { Entry } from '../../src/read/dwarf/entry.js';
import { readExpression } from '../../src/read/dwarf/expression.js';
import { EntryBuilder } from '../../writer/entry-builder.js';
import { VARIANT } from './placements.js';
import { EXTRA } from './plan.js';
import type { SourceView } from './source-view.js';
import type { UnitWriter } from './unit-writer.js';

/** How clang finds a virtual base: `object + *(*object - slot)`. */
const VIRTUAL_BASE = [DW_OP.dup, DW_OP.deref, DW_OP.constu, DW_OP.minus, DW_OP.deref, DW_OP.plus].join();

/** `slot` is how many bytes before the virtual table's address the base's offset lies; 0 if unknown. */
export function virtualBaseOf(inheritance: Entry): { type: Entry | undefined; slot: number } {
  const [place] = inheritance.locations(DW_AT.data_member_location);
  const operations = place
    ? readExpression(new Cursor(place.bytes, 'location', place.start, place.end), inheritance.unit)
    : [];
  const isKnown = operations.map(({ code }) => code).join() === VIRTUAL_BASE;
  return { type: inheritance.reference(DW_AT.type), slot: isKnown ? operations[2].first : 0 };
}

/** Where nothing but virtual methods kept a class from being plain old data, the `this` of one of them. */
function thisOfPlainData(type: Entry): Entry | undefined {
  const children = [...type.children()];
  const isDestructor = (child: Entry): boolean => child.name?.[0] === '~' && !child.has(DW_AT.artificial);
  if (children.some((child) => child.tag === DW_TAG.inheritance || isDestructor(child))) return undefined;
  const method = children.find((child) => child.has(DW_AT.virtuality));
  return method && [...method.children()].find((parameter) => parameter.has(DW_AT.artificial));
}

/** Writes a virtual base, or a class with a virtual table. */
export function writeVirtual(writer: UnitWriter, view: SourceView, entry: Entry): void {
  const { copier, references, tree, job } = writer;
  if (entry.tag === DW_TAG.inheritance) {
    copier.write(EXTRA.childless | EXTRA.specification);
    references.writeTo(entry, VARIANT.concealed);
    return;
  }
  copier.write(EXTRA.children);
  // A derived class may use the padding at the end, which clang allows only if the base is not plain old data.
  const self = job.ledger.tolerate(() => thisOfPlainData(entry));
  if (self) {
    const name = `~${job.ledger.tolerate(() => entry.name?.split('<')[0]) ?? ''}`;
    new EntryBuilder(job.output, DW_TAG.subprogram).string(DW_AT.name, name).flag(DW_AT.declaration).write(true);
    copier.read(view, self.offset);
    copier.writeCopy(EXTRA.childless).u8(0);
  }
  tree.writeChildren(view, entry.index);
}
