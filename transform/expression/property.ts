import { constantName, DW_AT, DW_OP } from '../../src/read/dwarf/constants.js';
import type { LocationEntry } from '../../src/read/dwarf/lists.js';
import type { Unit } from '../../src/read/dwarf/unit.js';
import { SectionWriter } from '../../writer/section.js';
import type { Ledger } from '../report.js';
import { NEEDS_AN_OBJECT } from '../workarounds/lldb.js';
import { Arithmetic, type Inputs, writeBase, writeRebase } from './arithmetic.js';
import { obstacle } from './location.js';
import { parseExpression } from './parse.js';

/** No processor maps this address, so reading there is an error and not a wrong value. */
const UNREADABLE = 0x8000000000000000n;
const CONSTANT_OFFSETS: number[] = [DW_OP.plus_uconst, DW_OP.constu];
const ADDRESSES: number[] = [DW_AT.data_member_location, DW_AT.data_location, DW_AT.string_length];

/** Translates an expression that belongs to a type: a member's place (a virtual base's too), a bound, a size. */
export function translateProperty(
  name: number,
  source: LocationEntry,
  unit: Unit,
  inputs: Inputs,
  ledger: Ledger,
): SectionWriter {
  const out = new SectionWriter(32);
  const isMember = name === DW_AT.data_member_location;
  const isAddress = ADDRESSES.includes(name);
  const [piece, ...others] = ledger.tolerate(() => parseExpression(source, unit, isMember).pieces) ?? [];
  const isSimple = piece?.operations.length === 1 && CONSTANT_OFFSETS.includes(piece.operations[0].code);
  if (isSimple && (isMember || name === DW_AT.vtable_elem_location))
    return out.copy(source.bytes, source.start, source.end);

  const computes = piece && others.length === 0 && (piece.kind === 'memory' || piece.kind === 'value');
  const needsBase = isAddress || piece?.operations.some(({ code }) => code === DW_OP.push_object_address);
  const reason = computes ? obstacle(piece, inputs, needsBase) : 'unsupported-expression';
  if (reason) {
    ledger.lose(reason, `DW_AT_${constantName(DW_AT, name)}`);
    return isAddress ? out.u8(DW_OP.const8u).u64(UNREADABLE) : out;
  }
  if (isMember) {
    if (inputs.addressing.isForLldb) out.bytes(NEEDS_AN_OBJECT);
    writeBase(out, inputs);
    out.u8(DW_OP.minus);
  }
  new Arithmetic(out, inputs, unit.addressSize, unit.addressSize).write(piece);
  if (isAddress) writeRebase(out, inputs);
  return out;
}
