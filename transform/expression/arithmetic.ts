import type { Place } from '../../src/map/place.js';
import { DW_OP } from '../../src/read/dwarf/constants.js';
import type { Operation } from '../../src/read/dwarf/expression.js';
import type { SectionWriter } from '../../writer/section.js';
import type { Piece, Slot } from './parse.js';
import { POINTER_SIZE, writeConstant, writeLoad, writeMask, writeOffset, writeValue } from './places.js';

/** Where the things that an expression reads are, over one stretch of native code. */
export interface Inputs {
  place(slot: Slot): Place | undefined;
  /** The slot's width in bytes; 0 if unknown. */
  size(slot: Slot): number;
  memory: Place | undefined;
  frameBase: Piece | undefined;
  /** Whether results stay linear-memory addresses, for the relay to serve. */
  guestAddresses: boolean;
}

/** Reading a byte at this tag plus the memory's base tells the relay the base. It answers 0. */
export const ANNOUNCEMENT = 0xffff000000000000n;

const WRAPPING: number[] = [
  DW_OP.plus,
  DW_OP.minus,
  DW_OP.mul,
  DW_OP.neg,
  DW_OP.not,
  DW_OP.shl,
  DW_OP.div,
  DW_OP.abs,
  DW_OP.shra,
];
const SIGNED_PAIR: number[] = [DW_OP.div, DW_OP.lt, DW_OP.le, DW_OP.gt, DW_OP.ge];

/** Pushes what to add to a linear-memory address for the debugger to read it. */
export function writeBase(out: SectionWriter, { memory, guestAddresses }: Inputs): void {
  if (!memory) out.u8(DW_OP.lit0);
  else {
    writeValue(out, memory, POINTER_SIZE);
    if (guestAddresses) out.u8(DW_OP.const8u).u64(ANNOUNCEMENT).u8(DW_OP.or).u8(DW_OP.deref_size).u8(1);
  }
}

/** Turns the linear-memory address on the stack into one that the debugger can read. */
export function writeRebase(out: SectionWriter, inputs: Inputs): void {
  if (!inputs.memory) return;
  writeBase(out, inputs);
  out.u8(DW_OP.plus);
}

/** `(x ^ sign) - sign` needs no signed shift, which LLDB does not have for untyped values. */
function writeSignExtension(out: SectionWriter, size: number): void {
  if (size >= POINTER_SIZE) return;
  for (const code of [DW_OP.xor, DW_OP.minus]) {
    writeConstant(out, 1n << BigInt(8 * size - 1));
    out.u8(code);
  }
}

/**
 * Writes one piece's computation for a 64-bit stack machine. Every value on the stack is kept zero-extended from the
 * expression's width, so operations that can overflow are masked, and signed ones extend their operands first.
 */
export class Arithmetic {
  /** The size and sign of the last `convert`. */
  private converted = 0;
  private signed = false;

  constructor(
    private readonly out: SectionWriter,
    private readonly inputs: Inputs,
    private readonly addressSize: number,
    /** In bytes. */
    private width: number,
  ) {}

  /** Leaves the piece's result on the stack. */
  write(piece: Piece): void {
    const { out } = this;
    const { operations } = piece;
    if (operations.length === 1 && operations[0].code !== DW_OP.skip && operations[0].code !== DW_OP.bra) {
      this.operation(operations[0], piece);
      return;
    }
    const starts = operations.map((operation) => {
      const start = out.length;
      this.operation(operation, piece);
      return start;
    });
    starts.push(out.length);
    operations.forEach(({ code, first }, i) => {
      if (code !== DW_OP.bra && code !== DW_OP.skip) return;
      const distance = starts[first] - starts[i + 1];
      out.buffer[starts[i] + 1] = distance;
      out.buffer[starts[i] + 2] = distance >> 8;
    });
  }

  /** Cuts a wider result down to an address. */
  narrowToAddress(): void {
    if (this.width > this.addressSize) writeMask(this.out, this.addressSize);
  }

  private operation(operation: Operation, piece: Piece): void {
    const { out, inputs } = this;
    const { code, first } = operation;
    if (code === DW_OP.WASM_location) {
      const slot = piece.slots[first];
      writeValue(out, inputs.place(slot) as Place, Math.min(inputs.size(slot) || this.width, POINTER_SIZE));
    } else if (code === DW_OP.fbreg) {
      new Arithmetic(out, inputs, this.addressSize, this.addressSize).write(inputs.frameBase as Piece);
      this.add(operation, this.addressSize);
    } else if (code === DW_OP.plus_uconst) this.add(operation, this.width);
    else if (code === DW_OP.addr || (code >= DW_OP.const1u && code <= DW_OP.consts))
      this.constant(operation, this.width);
    else if (code === DW_OP.deref || code === DW_OP.deref_size) {
      this.narrowToAddress();
      writeRebase(out, inputs);
      writeLoad(out, code === DW_OP.deref ? this.addressSize : first);
    } else if (code === DW_OP.push_object_address) {
      writeBase(out.u8(code), inputs);
      out.u8(DW_OP.minus);
    } else if (code === DW_OP.convert) this.convert(first, operation.second === 1);
    else if (code === DW_OP.pick) out.u8(code).u8(first);
    else if (code === DW_OP.bra || code === DW_OP.skip) out.u8(code).u16(0);
    else this.plain(code);
  }

  private constant({ first, big }: Operation, width: number): void {
    const fits = first >= 0 && big === undefined && (width >= POINTER_SIZE || first < 2 ** (8 * width));
    writeConstant(this.out, fits ? first : BigInt.asUintN(8 * width, big ?? BigInt(first)));
  }

  private add(operation: Operation, width: number): void {
    if (operation.first === 0) return;
    if (operation.big === undefined) writeOffset(this.out, operation.first);
    else {
      this.constant(operation, width);
      this.out.u8(DW_OP.plus);
    }
    writeMask(this.out, width);
  }

  private convert(size: number, signed: boolean): void {
    if (this.signed && this.converted < size) writeSignExtension(this.out, this.converted);
    writeMask(this.out, size);
    this.width = this.converted = size;
    this.signed = signed;
  }

  private plain(code: number): void {
    const { out, width } = this;
    const narrow = width < POINTER_SIZE;
    const unsigned = this.converted > 0 && !this.signed;
    if (narrow && (code === DW_OP.shra || (SIGNED_PAIR.includes(code) && !unsigned))) {
      writeSignExtension(out.u8(DW_OP.swap), width);
      out.u8(DW_OP.swap);
      if (code !== DW_OP.shra) writeSignExtension(out, width);
    } else if (code === DW_OP.abs && !unsigned) writeSignExtension(out, width);
    out.u8(code);
    if (WRAPPING.includes(code)) writeMask(out, width);
  }
}
