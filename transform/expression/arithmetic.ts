import type { Place } from '../../src/map/place.js';
import { DW_OP } from '../../src/read/dwarf/constants.js';
import type { Operation } from '../../src/read/dwarf/expression.js';
import type { SectionWriter } from '../../writer/section.js';
import type { Addressing } from '../pointers/addressing.js';
import { EXTEND, ORDERINGS, SIGNEDNESS } from './llvm-idioms.js';
import type { Piece, Slot } from './parse.js';
import { POINTER_SIZE, writeConstant, writeLoad, writeMask, writeOffset, writeValue } from './places.js';

/** Where the things that an expression reads are, over one stretch of native code. */
export interface Inputs {
  place(slot: Slot): Place | undefined;
  /** The slot's width in bytes; 0 if unknown. */
  size(slot: Slot): number;
  memory: Place | undefined;
  frameBase: Piece | undefined;
  addressing: Addressing;
}

const WRAPPING: number[] = [
  DW_OP.plus,
  DW_OP.minus,
  DW_OP.mul,
  DW_OP.neg,
  DW_OP.not,
  DW_OP.shl,
  DW_OP.div,
  DW_OP.mod,
  DW_OP.abs,
  DW_OP.shra,
];
/** Wasm computes with no less than an `i32`. */
const NARROWEST = 4;
const BINARY: number[] = [
  ...[DW_OP.plus, DW_OP.minus, DW_OP.mul, DW_OP.div, DW_OP.mod, DW_OP.and, DW_OP.or, DW_OP.xor],
  ...[DW_OP.shl, DW_OP.shr, DW_OP.shra, DW_OP.eq, DW_OP.ne, ...ORDERINGS],
];
const CHANGES_WIDTH: number[] = [EXTEND.zero, EXTEND.sign, DW_OP.convert];
/** `a < b` for 64 unsigned bits is the borrow of `a - b`: the sign of `(a >> 1) - (b >> 1) - (~a & b & 1)`. */
const BORROW = [
  ...[DW_OP.over, DW_OP.not, DW_OP.over, DW_OP.and, DW_OP.lit0 + 1, DW_OP.and],
  ...[DW_OP.swap, DW_OP.lit0 + 1, DW_OP.shr, DW_OP.plus, DW_OP.swap, DW_OP.lit0 + 1, DW_OP.shr],
  ...[DW_OP.swap, DW_OP.minus, DW_OP.constu, 63, DW_OP.shr],
];
const REMAINDER = [DW_OP.over, DW_OP.over, DW_OP.div, DW_OP.mul, DW_OP.minus];

/** Pushes what to add to a linear-memory address for the debugger to read it. */
export function writeBase(out: SectionWriter, { memory, addressing }: Inputs): void {
  if (!memory) out.u8(DW_OP.lit0);
  else {
    writeValue(out, memory, POINTER_SIZE);
    addressing.writeDisplacement(out);
  }
}

/** Turns the linear-memory address on the stack into one that the debugger can read. */
export function writeRebase(out: SectionWriter, inputs: Inputs): void {
  if (!inputs.memory || inputs.addressing.flat) return;
  writeBase(out, inputs);
  out.u8(DW_OP.plus);
}

/** `(x ^ sign) - sign` needs no signed shift, which LLDB does not have for untyped values. */
function writeSignExtension(out: SectionWriter, bits: number): void {
  if (bits >= 8 * POINTER_SIZE) return;
  for (const code of [DW_OP.xor, DW_OP.minus]) {
    writeConstant(out, 1n << BigInt(bits - 1));
    out.u8(code);
  }
}

/** GDB compares untyped values as signed, and LLDB as unsigned. So no operand that they compare has its top bit set. */
function writeOrdering(out: SectionWriter, code: number, size: number, isSigned: boolean): void {
  for (let operand = 0; isSigned && operand < 2; operand++) {
    writeConstant(out, 1n << BigInt(8 * size - 1));
    out.u8(DW_OP.xor).u8(DW_OP.swap);
  }
  if (size < POINTER_SIZE) out.u8(code);
  else {
    if (code === DW_OP.gt || code === DW_OP.le) out.u8(DW_OP.swap);
    out.bytes(BORROW);
    if (code === DW_OP.ge || code === DW_OP.le) out.u8(DW_OP.lit0).u8(DW_OP.eq);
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
  /** Where operands differ in width: those of the values below the top, whose own is `width`. */
  private below: number[] | undefined = undefined;
  /** The width of what is extended from less than 32 bits. */
  private promoted = 0;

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
    const lastChange = operations.findLastIndex(({ code }) => CHANGES_WIDTH.includes(code));
    const { width: resultWidth } = this;
    if (lastChange >= 0) this.below = [];
    const starts = operations.map((operation, i) => {
      const start = out.length;
      this.promoted = i < lastChange ? NARROWEST : resultWidth;
      if (this.below) this.follow(operation, piece, this.below);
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

  /** A local has its own width, a constant that of the operand before it, and a result that of its wider operand. */
  private follow({ code, first }: Operation, { slots }: Piece, below: number[]): void {
    const isConstant = (code >= DW_OP.const1u && code <= DW_OP.consts) || (code >= DW_OP.lit0 && code <= DW_OP.lit31);
    if (isConstant || code === DW_OP.WASM_location) below.push(this.width);
    else if (BINARY.includes(code)) this.width = Math.max(this.width, below.pop() ?? 0);
    if (code !== DW_OP.WASM_location) return;
    this.width = Math.min(this.inputs.size(slots[first]) || this.width, POINTER_SIZE);
    [this.converted, this.signed] = [0, false];
  }

  private extend(bits: number, isSigned: boolean): void {
    writeConstant(this.out, (1n << BigInt(bits)) - 1n);
    this.out.u8(DW_OP.and);
    this.width = bits >= 8 * NARROWEST ? POINTER_SIZE : Math.max(this.width, this.promoted);
    if (!isSigned) return;
    writeSignExtension(this.out, bits);
    writeMask(this.out, this.width);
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
    else if (code === DW_OP.addr) this.staticAddress(operation);
    else if (code >= DW_OP.const1u && code <= DW_OP.consts) this.constant(operation, this.width);
    else if (code === DW_OP.deref || code === DW_OP.deref_size) {
      this.narrowToAddress();
      writeRebase(out, inputs);
      writeLoad(out, code === DW_OP.deref ? this.addressSize : first);
    } else if (code === DW_OP.push_object_address) {
      writeBase(out.u8(code), inputs);
      out.u8(DW_OP.minus);
    } else if (code === DW_OP.convert) this.convert(first, operation.second === 1);
    else if (code === EXTEND.zero || code === EXTEND.sign) this.extend(first, code === EXTEND.sign);
    else if (code === DW_OP.pick) out.u8(code).u8(first);
    else if (code === DW_OP.bra || code === DW_OP.skip) out.u8(code).u16(0);
    else this.plain(operation);
  }

  private staticAddress(operation: Operation): void {
    const { staticsAt } = this.inputs.addressing;
    if (staticsAt === undefined || operation.first >= 2 ** 32) this.constant(operation, this.width);
    else this.out.u8(DW_OP.const8u).address(BigInt(staticsAt + operation.first));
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
    if (this.signed && this.converted < size) writeSignExtension(this.out, 8 * this.converted);
    writeMask(this.out, size);
    this.width = this.converted = size;
    this.signed = signed;
  }

  private plain({ code, second: signedness }: Operation): void {
    const { out, width } = this;
    const isSigned = signedness ? signedness === SIGNEDNESS.signed : this.converted === 0 || this.signed;
    if (ORDERINGS.includes(code)) {
      writeOrdering(out, code, width, isSigned);
      return;
    }
    // `mod` is unsigned unless it is marked.
    const isRemainder = code === DW_OP.mod && signedness === SIGNEDNESS.signed;
    if (width < POINTER_SIZE && (code === DW_OP.shra || isRemainder || (code === DW_OP.div && isSigned))) {
      writeSignExtension(out.u8(DW_OP.swap), 8 * width);
      out.u8(DW_OP.swap);
      if (code !== DW_OP.shra) writeSignExtension(out, 8 * width);
    } else if (code === DW_OP.abs && isSigned) writeSignExtension(out, 8 * width);
    if (isRemainder) out.bytes(REMAINDER);
    else out.u8(code);
    if (WRAPPING.includes(code)) writeMask(out, width);
  }
}
