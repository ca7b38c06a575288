import type { Place } from '../../src/map/place.js';
import { DW_OP } from '../../src/read/dwarf/constants.js';
import type { Entry } from '../../src/read/dwarf/entry.js';
import type { SectionWriter } from '../../writer/section.js';
import type { LossReason } from '../report.js';
import { isPadding } from '../source/padding.js';
import { BEFORE_BIT_PIECES } from '../workarounds/lldb.js';
import { Arithmetic, type Inputs, writeBase, writeRebase } from './arithmetic.js';
import { hasNarrowStack, isLoneConstant, needsWideStack, writeWideConstant } from './narrow.js';
import type { Piece, WasmExpression } from './parse.js';
import { isComposite, isReadable, POINTER_SIZE, writeLoad, writeLocation } from './places.js';

/** The variable that a location describes. */
export interface Target {
  /** Its size in Wasm; 0 if unknown. */
  size: number;
  /** Whether it is a pointer to be shown as a host address. */
  isHostPointer: boolean;
  /** Whether it may hold guest pointers. Where those are served, reading it names the memory's base, wherever it lies. */
  holdsPointers: boolean;
  /** Its type, if that is a structure. */
  aggregate?: Entry;
  /** Hears of each run of bits that has no value. It may write the gap itself, and then says so. */
  onGap?(out: SectionWriter, from: number, to: number): boolean;
  /** Follows the last piece. */
  afterPieces?(out: SectionWriter): void;
}

const VECTOR_SIZE = 16;
const MAX_ZEROS = 256;
const NOT_MAPPED = { local: 'local-not-mapped', stack: 'stack-not-mapped', global: 'global-not-mapped' } as const;

function isLoneSlot({ kind, operations }: Piece): boolean {
  return kind === 'value' && operations.length === 1 && operations[0].code === DW_OP.WASM_location;
}

function isLoneZero({ kind, operations }: Piece): boolean {
  return kind === 'value' && operations.length === 1 && operations[0].code === DW_OP.lit0;
}

/** Why a piece cannot be computed from these inputs, if so. `asIs` says that it only names its place. */
export function obstacle(
  piece: Piece,
  inputs: Inputs,
  needsBase: boolean,
  asIs: boolean = false,
): LossReason | undefined {
  if (piece.distrusted) return piece.distrusted;
  if (piece.kind === 'unsupported') return 'unsupported-expression';
  for (const slot of piece.slots) {
    const place = inputs.place(slot);
    if (!place) return NOT_MAPPED[slot.kind];
    const readable = asIs && isComposite(place) ? !piece.terminator : isReadable(place);
    if (!readable || (!asIs && inputs.size(slot) > POINTER_SIZE)) return 'unsupported-expression';
  }
  if (piece.usesFrameBase) {
    const reason = inputs.frameBase ? obstacle(inputs.frameBase, inputs, false) : 'no-frame-base';
    if (reason) return reason;
  }
  if (!needsBase && !piece.readsMemory) return undefined;
  return (inputs.memory ? isReadable(inputs.memory) : inputs.addressing.isServed) ? undefined : 'no-memory-base';
}

/**
 * Untyped arithmetic is as wide as an address. But LLVM also uses it for 64-bit locals and constants in wasm32, and
 * means 64 bits then.
 */
function widthOf(piece: Piece, inputs: Inputs, addressSize: number, objectSize: number): number {
  if (piece.slots.some((slot) => inputs.size(slot) > 4)) return POINTER_SIZE;
  const isWideValue = piece.kind === 'value' && objectSize > 4;
  return isWideValue && !piece.operations.some(({ code }) => code === DW_OP.convert) ? POINTER_SIZE : addressSize;
}

/** `address ? base + address : 0`, without a branch. */
function writeHostPointer(out: SectionWriter, inputs: Inputs): void {
  writeBase(out.u8(DW_OP.dup).u8(DW_OP.lit0).u8(DW_OP.ne), inputs);
  out.u8(DW_OP.mul).u8(DW_OP.plus).u8(DW_OP.stack_value);
}

/** Writes a piece without its terminator, and returns how many of the object's bytes it gives. */
function writePiece(out: SectionWriter, piece: Piece, inputs: Inputs, target: Target, addressSize: number): number {
  const { size, isHostPointer } = target;
  if (piece.kind === 'implicit') {
    const bytes = piece.operations[0].block as Uint8Array;
    out.u8(DW_OP.implicit_value).uleb(bytes.length).bytes(bytes);
    return size;
  }
  // This is how LLVM describes what `memset` cleared.
  if (isLoneZero(piece) && size > POINTER_SIZE && size <= MAX_ZEROS) {
    out.u8(DW_OP.implicit_value).uleb(size).bytes(new Uint8Array(size));
    return size;
  }
  if (isLoneSlot(piece) && !isHostPointer) {
    const slotSize = inputs.size(piece.slots[0]) || size || addressSize;
    writeLocation(out, inputs.place(piece.slots[0]) as Place, Math.min(size || slotSize, slotSize));
    return slotSize;
  }
  if (size > addressSize && hasNarrowStack(inputs) && isLoneConstant(piece)) {
    writeWideConstant(out, piece);
    return POINTER_SIZE;
  }
  const arithmetic = new Arithmetic(out, inputs, addressSize, widthOf(piece, inputs, addressSize, size));
  arithmetic.write(piece);
  if (piece.kind === 'memory' || isHostPointer) arithmetic.narrowToAddress();
  if (piece.kind === 'memory') writeRebase(out, inputs);
  if (piece.kind === 'memory' && isHostPointer) writeLoad(out, addressSize);
  if (isHostPointer) writeHostPointer(out, inputs);
  else if (piece.kind === 'value') out.u8(DW_OP.stack_value);
  return piece.kind === 'memory' ? size : POINTER_SIZE;
}

function pieceSize({ terminator }: Piece, whole: number): number {
  if (!terminator) return whole;
  return terminator.code === DW_OP.piece ? terminator.first : Math.ceil((terminator.first + terminator.second) / 8);
}

function pieceBits(piece: Piece, whole: number): number {
  return piece.terminator?.code === DW_OP.bit_piece ? piece.terminator.first : 8 * pieceSize(piece, whole);
}

/**
 * Bits `[from, to)` of the object have no value. LLDB shows an empty `piece` as zeros, so only padding gets one. At an
 * empty `bit_piece` it refuses the whole variable, while GDB marks just those bits.
 */
function writeGap(out: SectionWriter, { aggregate, onGap }: Target, from: number, to: number): void {
  if (from >= to) return;
  if (from % 8 === 0 && to % 8 === 0 && isPadding(aggregate, from / 8, to / 8))
    out.u8(DW_OP.piece).uleb((to - from) / 8);
  else if (!onGap?.(out, from, to))
    out
      .u8(DW_OP.bit_piece)
      .uleb(to - from)
      .uleb(0);
}

/** Ends a piece that starts at bit `from` of the object, and of which `given` bytes were written. */
function writeTerminator(out: SectionWriter, piece: Piece, target: Target, from: number, given: number): void {
  const { terminator } = piece;
  const size = pieceSize(piece, target.size);
  if (terminator?.code === DW_OP.bit_piece) out.u8(DW_OP.bit_piece).uleb(terminator.first).uleb(terminator.second);
  else if (given < size) {
    // What lies beside a narrower slot is not the rest of the object.
    if (given > 0) out.u8(DW_OP.piece).uleb(given);
    writeGap(out, target, from + 8 * given, from + 8 * size);
  } else if (terminator || target.afterPieces) out.u8(DW_OP.piece).uleb(size);
}

const isBitPiece = ({ terminator }: Piece): boolean => terminator?.code === DW_OP.bit_piece;

/**
 * Writes the native form of a location into an empty `out`, and returns why any of it is missing. A piece that cannot
 * be had is left as a gap; if that leaves nothing, `out` stays empty.
 */
export function writeNativeLocation(
  out: SectionWriter,
  { pieces, addressSize }: WasmExpression,
  inputs: Inputs,
  target: Target,
): LossReason | undefined {
  let missing: LossReason | undefined;
  let found = false;
  const { isHostPointer } = target;
  if (isHostPointer && (pieceSize(pieces[0], addressSize) < addressSize || pieces[0].kind === 'implicit')) {
    return 'unsupported-expression';
  }
  if (
    target.holdsPointers &&
    inputs.addressing.isServed &&
    pieces[0].kind !== 'memory' &&
    inputs.memory &&
    isReadable(inputs.memory)
  ) {
    writeBase(out, inputs);
    out.u8(DW_OP.drop);
  }
  if (pieces.length > 1 && !isHostPointer && pieces.some(isBitPiece)) out.bytes(BEFORE_BIT_PIECES);
  let bits = 0;
  for (const piece of pieces) {
    const size = pieceSize(piece, target.size);
    const asIs = isLoneSlot(piece) && !isHostPointer;
    const isTooWide = !asIs && hasNarrowStack(inputs) && needsWideStack(piece, inputs, size);
    const reason =
      obstacle(piece, inputs, isHostPointer || piece.kind === 'memory', asIs) ??
      (isTooWide ? 'unsupported-expression' : undefined);
    let given = 0;
    if (reason) missing = reason;
    else if (piece.kind !== 'empty') {
      given = writePiece(
        out,
        piece,
        inputs,
        piece.terminator ? { size, isHostPointer, holdsPointers: false } : target,
        addressSize,
      );
      found = true;
    }
    if (isHostPointer) break;
    writeTerminator(out, piece, target, bits, given);
    bits += pieceBits(piece, target.size);
    // GDB subscripts a vector through its address, which it would cut down to a guest pointer. A piece has none.
    const isVector = asIs && !reason && !piece.terminator && given === VECTOR_SIZE && size <= given;
    if (isVector && inputs.addressing.isServed && inputs.place(piece.slots[0])?.kind === 'load') {
      out.u8(DW_OP.piece).uleb(size || given);
    }
  }
  // LLVM leaves out a gap at the end, and debuggers would show zeros there.
  if (found && !isHostPointer) writeGap(out, target, bits, 8 * target.size);
  target.afterPieces?.(out);
  if (!found) out.truncate();
  return missing;
}
