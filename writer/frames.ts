import { DW_CFA } from '../src/read/dwarf/constants.js';
import type { ByteWriter } from './bytes.js';
import type { SectionWriter } from './section.js';

/** An unwind row, complete in itself, with DWARF register numbers. */
export interface UnwindRow {
  from: number;
  cfaRegister: number;
  cfaOffset: number;
  saved: readonly (readonly [register: number, offset: number])[];
}

/** How things stand at a function's first instruction. */
export interface CallConvention {
  /** The machine's, which a CIE of version 1 does not state. */
  addressSize: number;
  stackPointer: number;
  returnAddress: number;
  /** The bytes that a call pushes: the return address, on processors that have no link register. */
  pushed: number;
  /** Registers whose value in the caller is lost. Debuggers take any other that is not saved to be unchanged. */
  scratch: readonly number[];
}

export interface UnwoundCode {
  address: number | bigint;
  size: number;
  rows: readonly UnwindRow[];
  /** Registers that the code does not preserve, beyond the convention's `scratch`. */
  clobbered: readonly number[];
}

/** With this factor every offset below the CFA is a positive number of bytes. */
const DATA_ALIGNMENT = -1;
const MAX_INLINE_OPERAND = 0x3f;

function writeCfa(out: ByteWriter, register: number, offset: number): void {
  if (offset >= 0) out.u8(DW_CFA.def_cfa).uleb(register).uleb(offset);
  else
    out
      .u8(DW_CFA.def_cfa_sf)
      .uleb(register)
      .sleb(offset / DATA_ALIGNMENT);
}

function writeSaved(out: ByteWriter, register: number, offset: number): void {
  if (offset < 0 && register <= MAX_INLINE_OPERAND) out.u8(DW_CFA.offset | register).uleb(-offset);
  else
    out
      .u8(DW_CFA.offset_extended_sf)
      .uleb(register)
      .sleb(offset / DATA_ALIGNMENT);
}

/** A CIE's fields from the code alignment to the return address column. */
export function writeCieFactors(out: ByteWriter, convention: CallConvention): void {
  out.uleb(1).sleb(DATA_ALIGNMENT).u8(convention.returnAddress);
}

export function writeInitialInstructions(out: ByteWriter, convention: CallConvention): void {
  writeCfa(out, convention.stackPointer, convention.pushed);
  writeReturnAddress(out, convention);
  for (const register of convention.scratch) out.u8(DW_CFA.undefined).uleb(register);
}

function offsetOf(saved: UnwindRow['saved'], register: number): number | undefined {
  for (let i = 0; i < saved.length; i++) if (saved[i][0] === register) return saved[i][1];
  return undefined;
}

function writeUnsaved(out: ByteWriter, register: number, { clobbered }: UnwoundCode, convention: CallConvention): void {
  if (clobbered.includes(register)) out.u8(DW_CFA.undefined).uleb(register);
  else if (register === convention.returnAddress) writeReturnAddress(out, convention);
  // GDB complains of a `restore` to a register that the CIE does not mention.
  else out.u8(convention.scratch.includes(register) ? DW_CFA.undefined : DW_CFA.same_value).uleb(register);
}

/** Writes the instruction that leads from one row's offset to the next's. */
export type Advance = (out: ByteWriter, from: number, to: number) => void;

function shortestAdvance(out: ByteWriter, from: number, to: number): void {
  const step = to - from;
  if (step > 0xffff) out.u8(DW_CFA.advance_loc4).u32(step);
  else if (step > MAX_INLINE_OPERAND) out.u8(DW_CFA.advance_loc2).u16(step);
  else out.u8(DW_CFA.advance_loc | step);
}

/** An FDE's instructions: each row as its differences from the one before. */
export function writeRows(
  out: ByteWriter,
  code: UnwoundCode,
  convention: CallConvention,
  advance: Advance = shortestAdvance,
): void {
  let before: UnwindRow = { from: 0, cfaRegister: convention.stackPointer, cfaOffset: convention.pushed, saved: [] };
  for (const register of code.clobbered) out.u8(DW_CFA.undefined).uleb(register);
  for (const row of code.rows) {
    if (row.from > before.from) advance(out, before.from, row.from);
    if (row.cfaRegister !== before.cfaRegister || row.cfaOffset !== before.cfaOffset) {
      writeCfa(out, row.cfaRegister, row.cfaOffset);
    }
    if (row.saved !== before.saved) {
      for (const old of before.saved) {
        if (offsetOf(row.saved, old[0]) === undefined) writeUnsaved(out, old[0], code, convention);
      }
      for (const kept of row.saved) if (offsetOf(before.saved, kept[0]) !== kept[1]) writeSaved(out, kept[0], kept[1]);
    }
    before = row;
  }
}

function writeReturnAddress(out: ByteWriter, { returnAddress, pushed }: CallConvention): void {
  if (pushed) writeSaved(out, returnAddress, -pushed);
  else out.u8(DW_CFA.same_value).uleb(returnAddress);
}

/** Pads with `DW_CFA_nop` and fills in the record's length. */
export function endRecord(out: ByteWriter, start: number): void {
  while ((out.length - start + 4) % 8 !== 0) out.u8(DW_CFA.nop);
  out.endLength(start);
}

export function writeDebugCie(section: SectionWriter, convention: CallConvention): void {
  const cie = section.beginLength();
  section.u32(0xffffffff).u8(1).cString('');
  writeCieFactors(section, convention);
  writeInitialInstructions(section, convention);
  endRecord(section, cie);
}

/** Appends one CIE, and an FDE for each piece of code, to `.debug_frame`. */
export function writeDebugFrame(
  section: SectionWriter,
  convention: CallConvention,
  code: readonly UnwoundCode[],
): void {
  section.addressSize = convention.addressSize;
  const cieOffset = section.length;
  writeDebugCie(section, convention);
  for (const piece of code) {
    const fde = section.beginLength();
    section.u32(cieOffset).address(piece.address).word(piece.size);
    writeRows(section, piece, convention);
    endRecord(section, fde);
  }
}
