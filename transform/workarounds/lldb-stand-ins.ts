// Where LLDB cannot read a variable's location, it gets a structure of bytes in the variable's place, and the script
// shows that as the variable. `protocol.ts` names the members. Only `redwarf debug` is sure to load the script.
import { DW_AT, DW_ATE, DW_OP, DW_TAG } from '../../src/read/dwarf/constants.js';
import type { Entry } from '../../src/read/dwarf/entry.js';
import { attribute } from '../../writer/attributes.js';
import { SectionWriter } from '../../writer/section.js';
import type { SourceView } from '../entries/source-view.js';
import type { TypeWriter } from '../entries/type-writer.js';
import type { WasmExpression } from '../expression/parse.js';
import { NAMES } from '../pointers/protocol.js';

/** A structure with arrays of these names and sizes, and then a member of no size that tells the variable's type. */
export function writeStandIn(types: TypeWriter, variable: Entry, sizes: Record<string, number>): number {
  const declared = types.unit.job.ledger.tolerate(() => variable.type);
  const byte = types.base('unsigned char', 1, DW_ATE.unsigned_char);
  const pointer = types.make(DW_TAG.pointer_type, [types.references.attribute(DW_AT.type, declared)]);
  const members = Object.entries(sizes).map(([name, size]) => ({ name, size, type: types.array(size, byte) }));
  members.push({ name: NAMES.standInType, size: 0, type: types.array(0, pointer) });
  const total = members.reduce((sum, { size }) => sum + size, 0);
  const structure = types.make(DW_TAG.structure_type, [attribute.number(DW_AT.byte_size, total)], true);
  let offset = 0;
  for (const { name, size, type } of members) {
    const place = attribute.number(DW_AT.data_member_location, offset);
    types.make(DW_TAG.member, [attribute.string(DW_AT.name, name), attribute.reference(DW_AT.type, type), place]);
    offset += size;
  }
  types.unit.output.info.u8(0);
  return structure;
}

/** LLDB has no `DW_OP_call4`. So a static that would need it gets its guest address as its value. Says whether it did. */
export function writeByAddress(types: TypeWriter, view: SourceView, variable: Entry, wasm: WasmExpression): boolean {
  const { copier, unit } = types;
  const { pieces, staticAddress, addressSize } = wasm;
  const isPlain = pieces.length === 1 && pieces[0].kind === 'memory' && pieces[0].operations.length === 1;
  if (!unit.statics.all.needsProcedure || !isPlain || staticAddress === undefined) return false;
  const plan = copier.planOf(view, variable.offset);
  const name = unit.job.ledger.tolerate(() => variable.name);
  // A declaration's type would override the stand-in. The script finds Rust's virtual tables by their places.
  if (plan.originSlot >= 0 || !name || name.endsWith('{vtable}')) return false;
  const type = writeStandIn(types, variable, { [NAMES.staticAddress]: addressSize });
  const location = new SectionWriter().u8(DW_OP.constu).uleb(staticAddress).u8(DW_OP.stack_value);
  const added = [attribute.reference(DW_AT.type, type), attribute.location(location.u8(DW_OP.piece).uleb(addressSize))];
  // Without this LLDB takes it for a local.
  if (!variable.has(DW_AT.linkage_name)) added.push(attribute.string(DW_AT.linkage_name, name));
  copier.write(view, variable.offset, false, added, undefined, plan.withoutType);
  unit.job.ledger.variables.kept++;
  return true;
}
