// LLDB lays classes out with clang, for the host. An 8-byte virtual table pointer there would displace the members
// after it, and a virtual base crashes it. So it is shown plain classes; GDB still sees the virtual ones.
import { Cursor } from '../../src/read/cursor.js';
import { DW_AT, DW_OP, DW_TAG } from '../../src/read/dwarf/constants.js';
import type { Entry } from '../../src/read/dwarf/entry.js';
import { readExpression } from '../../src/read/dwarf/expression.js';
import { attribute } from '../../writer/attributes.js';
import { EntryBuilder } from '../../writer/entry-builder.js';
import { VARIANT } from '../entries/placements.js';
import type { SourceView } from '../entries/source-view.js';
import type { TypeWriter } from '../entries/type-writer.js';
import { NAMES } from '../pointers/protocol.js';
import { typeLabel } from '../source/types.js';

/** How clang finds a virtual base: `object + *(*object - slot)`. */
const VIRTUAL_BASE = [DW_OP.dup, DW_OP.deref, DW_OP.constu, DW_OP.minus, DW_OP.deref, DW_OP.plus].join();

/** How many bytes before the virtual table's address a base's offset lies; 0 if unknown. */
function slotOf(inheritance: Entry): number {
  const [place] = inheritance.locations(DW_AT.data_member_location);
  if (!place) return 0;
  const operations = readExpression(new Cursor(place.bytes, 'location', place.start, place.end), inheritance.unit);
  return operations.map(({ code }) => code).join() === VIRTUAL_BASE ? operations[2].first : 0;
}

/** Where nothing but virtual methods kept a class from being plain old data, the `this` of one of them. */
function thisOfPlainData(type: Entry): Entry | undefined {
  const children = type.children();
  const isDestructor = (child: Entry): boolean => child.name?.[0] === '~' && !child.has(DW_AT.artificial);
  if (children.some((child) => child.tag === DW_TAG.inheritance || isDestructor(child))) return undefined;
  const method = children.find((child) => child.has(DW_AT.virtuality));
  return method?.children().find((parameter) => parameter.has(DW_AT.artificial));
}

/** Copies a virtual base or a lambda's `this`, with attributes that override its own for LLDB alone. */
export function writeOverridden({ copier, references }: TypeWriter, view: SourceView, entry: Entry): void {
  copier.write(view, entry.offset, false, [references.attribute(DW_AT.specification, entry, VARIANT.concealed)]);
}

/** A derived class may use the padding at the end, which clang allows only if the base is not plain old data. */
export function declareDestructor({ copier, unit }: TypeWriter, view: SourceView, type: Entry): void {
  const { ledger } = unit.job;
  const self = ledger.tolerate(() => thisOfPlainData(type));
  if (!self) return;
  const name = `~${ledger.tolerate(() => type.name?.split('<')[0]) ?? ''}`;
  new EntryBuilder(unit.output, DW_TAG.subprogram).string(DW_AT.name, name).flag(DW_AT.declaration).write(true);
  copier.writeAgain(view, self.offset, false);
  unit.output.info.u8(0);
}

/** LLDB evaluates no expression in a lambda whose member `this` is not a host pointer. */
export const isCapturedThis = (member: Entry): boolean => member.tag === DW_TAG.member && member.name === 'this';

/** A method takes no room. It tells LLDB's script the base's type, and where the virtual table has its offset. */
function emptyBase(types: TypeWriter, inheritance: Entry): number {
  const [slot, type] = [slotOf(inheritance), inheritance.reference(DW_AT.type)];
  const empty = types.make(DW_TAG.structure_type, [attribute.byte(DW_AT.byte_size, 1)], true);
  const name = attribute.string(DW_AT.name, NAMES.virtualBasePrefix + slot);
  types.make(DW_TAG.subprogram, [
    name,
    types.references.attribute(DW_AT.type, type),
    attribute.flag(DW_AT.declaration),
  ]);
  types.unit.output.info.u8(0);
  const zeros = [DW_AT.data_member_location, DW_AT.virtuality].map((name) => attribute.byte(name, 0));
  return types.make(DW_TAG.inheritance, [attribute.reference(DW_AT.type, empty), ...zeros]);
}

function voidResult(types: TypeWriter, type: Entry): number {
  const label = typeLabel(type, false);
  // With no type of its own, the alias would override nothing.
  const empty = types.once('const void', () => types.make(DW_TAG.const_type, []));
  return types.withFaces(() => types.references.writeTo(type), types.alias(label, empty));
}

/** To LLDB a virtual base is an empty one, a captured `this` has another name, and a result that it would misread is `void`. */
export function writeConcealed(types: TypeWriter, entry: Entry): number {
  if (entry.tag === DW_TAG.inheritance) return emptyBase(types, entry);
  if (entry.tag !== DW_TAG.member) return voidResult(types, entry);
  return types.make(DW_TAG.member, [attribute.string(DW_AT.name, NAMES.capturedThis)]);
}
