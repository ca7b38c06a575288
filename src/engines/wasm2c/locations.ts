import { ByteWriter } from '../../../writer/bytes.js';
import type { RegisterFile } from '../../map/registers.js';
import type { MapValue } from '../../map/types.js';
import { Cursor } from '../../read/cursor.js';
import { DW_AT, DW_FORM, DW_OP } from '../../read/dwarf/constants.js';
import type { Entry } from '../../read/dwarf/entry.js';
import { type Operation, readExpression } from '../../read/dwarf/expression.js';
import type { LocationEntry } from '../../read/dwarf/lists.js';
import type { Unit } from '../../read/dwarf/unit.js';
import { hex, unlessDamaged } from '../../read/errors.js';

/** Where a C variable is during `[from, to)`. `at` is absent where a map cannot say it. */
export interface Place {
  from: number;
  to: number;
  at?: MapValue;
}

/** Operators past these refer to other entries, other sections or the caller's frame. So does `DW_OP_addr`. */
function standsAlone({ code }: Operation): boolean {
  const later: number[] = [DW_OP.call_frame_cfa, DW_OP.bit_piece, DW_OP.implicit_value, DW_OP.stack_value];
  return code <= DW_OP.nop ? code !== DW_OP.addr : later.includes(code);
}

function operationsOf({ bytes, start, end }: LocationEntry, unit: Unit): Operation[] {
  const cursor = new Cursor(bytes, 'a location', start, end, 'artifact');
  return unlessDamaged(() => readExpression(cursor, unit)) ?? [];
}

function littleEndian(bytes: Uint8Array): string {
  return `0x${Buffer.from(bytes).reverse().toString('hex')}`;
}

/** The address of a variable with static storage. */
export function staticAddress(variable: Entry): number | undefined {
  const [location] = variable.locations();
  const operations = location?.to === Number.POSITIVE_INFINITY ? operationsOf(location, variable.unit) : [];
  return operations.length === 1 ? addressIn(operations[0], variable.unit) : undefined;
}

function addressIn({ code, first }: Operation, unit: Unit): number | undefined {
  return code === DW_OP.addr ? first : code === DW_OP.addrx ? unit.indexedAddress(first) : undefined;
}

/** Turns the C compiler's locations in one function into the values of an offset map. */
export class Locations {
  private readonly unit: Unit;
  /** What `DW_OP_fbreg` counts from: the CFA for GCC, a register for Clang. */
  private readonly frameBase?: 'cfa' | { register: string };

  constructor(
    subprogram: Entry,
    private readonly registers: RegisterFile,
  ) {
    this.unit = subprogram.unit;
    const [location, ...more] = subprogram.locations(DW_AT.frame_base);
    const [base, ...rest] = location ? operationsOf(location, this.unit) : [];
    if (!base || more.length + rest.length > 0) return;
    this.frameBase = base.code === DW_OP.call_frame_cfa ? 'cfa' : this.register(base, DW_OP.reg0, DW_OP.regx);
  }

  of(variable: Entry): Place[] {
    const constant = variable.attribute(DW_AT.const_value);
    if (!constant)
      return variable.locations().map((entry) => ({ from: entry.from, to: entry.to, at: this.convert(entry) }));
    const { form, value, start, end } = constant;
    const cursor = new Cursor(variable.unit.cursor.bytes, 'a constant', start, end, 'artifact');
    let at: MapValue;
    if (form === DW_FORM.implicit_const) at = { constant: hex(BigInt.asUintN(64, BigInt(value))) };
    else if (form === DW_FORM.sdata) at = { constant: hex(BigInt.asUintN(64, cursor.bigSleb())) };
    else if (form === DW_FORM.udata) at = { constant: hex(cursor.bigUleb()) };
    else at = { constant: littleEndian(variable.block(DW_AT.const_value) ?? cursor.take(end - start)) };
    return [{ from: 0, to: Number.POSITIVE_INFINITY, at: String(at.constant).length > 18 ? undefined : at }];
  }

  /** The register of an operator in the run that starts at `first`, or of its extended form. */
  private register(
    { code, first: operand }: Operation,
    first: number,
    extended: number,
  ): { register: string } | undefined {
    const number = code === extended ? operand : code >= first && code < first + 32 ? code - first : -1;
    const register = this.registers.names[number];
    return register ? { register } : undefined;
  }

  private convert(location: LocationEntry): MapValue | undefined {
    const operations = operationsOf(location, this.unit);
    const [first, second] = operations;
    if (!first) return undefined;
    const simple = operations.length === 1 ? this.simple(first) : undefined;
    if (simple) return simple;
    const address = addressIn(first, this.unit);
    if (address !== undefined && second?.code === DW_OP.stack_value && operations.length === 2) return { address };
    const bytes = operations.every(standsAlone) && this.rebased(operations, location);
    return bytes ? { dwarf: Buffer.from(bytes).toString('hex') } : undefined;
  }

  private simple(operation: Operation): MapValue | undefined {
    const { code, first, second } = operation;
    if (code === DW_OP.fbreg) return this.frameBase && { load: this.frameBase, offset: first };
    const base = this.register(operation, DW_OP.breg0, DW_OP.bregx);
    if (base) return { load: base, offset: code === DW_OP.bregx ? second : first };
    return this.register(operation, DW_OP.reg0, DW_OP.regx);
  }

  /** In a map, `DW_OP_fbreg` counts from the CFA. */
  private rebased(operations: Operation[], { bytes, start, end }: LocationEntry): Uint8Array | undefined {
    const uses = (...codes: number[]): boolean => operations.some(({ code }) => codes.includes(code));
    const { frameBase } = this;
    if (frameBase === 'cfa' || !uses(DW_OP.fbreg)) return bytes.subarray(start, end);
    if (!frameBase || uses(DW_OP.bra, DW_OP.skip)) return undefined;
    const out = new ByteWriter();
    const register = this.registers.names.indexOf(frameBase.register);
    for (const operation of operations) {
      if (operation.code === DW_OP.fbreg) out.u8(DW_OP.bregx).uleb(register).sleb(operation.first);
      else out.copy(bytes, operation.start, operation.end);
    }
    return out.view();
  }
}
