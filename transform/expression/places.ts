/** Native expressions for the places of an offset map. */
import type { Place, RawLocation } from '../../src/map/place.js';
import { DW_OP } from '../../src/read/dwarf/constants.js';
import type { SectionWriter } from '../../writer/section.js';

const SHORT_REGISTERS = 32;
export const POINTER_SIZE = 8;

export function writeConstant(out: SectionWriter, value: number | bigint): void {
  if (value < 32) out.u8(DW_OP.lit0 + Number(value));
  else if (value <= Number.MAX_SAFE_INTEGER) out.u8(DW_OP.constu).uleb(Number(value));
  else out.u8(DW_OP.const8u).u64(BigInt(value));
}

export function writeOffset(out: SectionWriter, offset: number): void {
  if (offset > 0) out.u8(DW_OP.plus_uconst).uleb(offset);
  else if (offset < 0) out.u8(DW_OP.constu).uleb(-offset).u8(DW_OP.minus);
}

/** Keeps the low `size` bytes of the top of the stack. */
export function writeMask(out: SectionWriter, size: number): void {
  if (size >= POINTER_SIZE) return;
  if (size === 4) out.u8(DW_OP.const4u).u32(0xffffffff);
  else writeConstant(out, (1n << BigInt(8 * size)) - 1n);
  out.u8(DW_OP.and);
}

export function writeLoad(out: SectionWriter, size: number): void {
  if (size >= POINTER_SIZE) out.u8(DW_OP.deref);
  else out.u8(DW_OP.deref_size).u8(size);
}

function writeRegisterSum(out: SectionWriter, register: number, offset: number): void {
  if (register < SHORT_REGISTERS) out.u8(DW_OP.breg0 + register).sleb(offset);
  else out.u8(DW_OP.bregx).uleb(register).sleb(offset);
}

function writeRaw(out: SectionWriter, { bytes, operations }: RawLocation, end: number): void {
  for (const { code, start } of operations) if (code === DW_OP.addr) out.addressSites.push(out.length + start + 1);
  out.copy(bytes, 0, end);
}

export function isComposite({ raw }: Place): boolean {
  return raw?.operations.some(({ code }) => code === DW_OP.piece || code === DW_OP.bit_piece) === true;
}

function writeRawValue(out: SectionWriter, raw: RawLocation, size: number): void {
  const { code, first, start, block } = raw.operations[raw.operations.length - 1];
  if (code === DW_OP.stack_value) writeRaw(out, raw, start);
  else if (code === DW_OP.regx) writeRegisterSum(out, first, 0);
  else if (code >= DW_OP.reg0 && code <= DW_OP.reg31) writeRegisterSum(out, code - DW_OP.reg0, 0);
  else if (code === DW_OP.implicit_value && block) {
    writeConstant(
      out,
      block.subarray(0, size).reduceRight((value, byte) => (value << 8n) | BigInt(byte), 0n),
    );
    return;
  } else {
    writeRaw(out, raw, raw.bytes.length);
    writeLoad(out, size);
    return;
  }
  writeMask(out, size);
}

/** Pushes the operand of a `load` or an `add`, plus its offset. */
function writeSum(out: SectionWriter, { operand, number: offset }: Place): void {
  const base = operand as Place;
  if (base.kind === 'register') writeRegisterSum(out, base.number, offset);
  // Every subprogram that we write has the CFA as its frame base.
  else if (base.kind === 'cfa') out.u8(DW_OP.fbreg).sleb(offset);
  else if (base.kind === 'address') out.u8(DW_OP.addr).address(BigInt.asUintN(64, base.bits + BigInt(offset)));
  else {
    writeValue(out, base, POINTER_SIZE);
    writeOffset(out, offset);
  }
}

/** Whether `writeValue` can read the place. */
export function isReadable(place: Place): boolean {
  return place.operand ? isReadable(place.operand) : !isComposite(place);
}

/** Pushes the low `size` bytes of the place's value, zero-extended. The place has no `context` left in it. */
export function writeValue(out: SectionWriter, place: Place, size: number): void {
  const { kind } = place;
  if (kind === 'constant') writeConstant(out, BigInt.asUintN(8 * size, place.bits));
  else if (place.raw) writeRawValue(out, place.raw, size);
  else if (kind === 'load') {
    writeSum(out, place);
    writeLoad(out, Math.min(place.size || size, size));
  } else {
    if (kind === 'register') writeRegisterSum(out, place.number, 0);
    else if (kind === 'add') writeSum(out, place);
    else if (kind === 'address') out.u8(DW_OP.addr).address(place.bits);
    else out.u8(DW_OP.call_frame_cfa);
    writeMask(out, size);
  }
}

/** Describes a value of `size` bytes where it is, so that a debugger can also assign to it. */
export function writeLocation(out: SectionWriter, place: Place, size: number): void {
  if (place.kind === 'register') {
    if (place.number < SHORT_REGISTERS) out.u8(DW_OP.reg0 + place.number);
    else out.u8(DW_OP.regx).uleb(place.number);
  } else if (place.kind === 'load' && (place.size === 0 || place.size >= size)) writeSum(out, place);
  else if (place.raw) writeRaw(out, place.raw, place.raw.bytes.length);
  else if (size > POINTER_SIZE && place.kind === 'constant') {
    out
      .u8(DW_OP.implicit_value)
      .u8(16)
      .u64(place.bits)
      .u64(place.bits >> 64n);
  } else {
    writeValue(out, place, Math.min(size, POINTER_SIZE));
    out.u8(DW_OP.stack_value);
  }
}
