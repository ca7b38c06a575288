import { Cursor } from '../../src/read/cursor.js';
import { DW_AT, DW_ATE, DW_OP, WASM_LOCATION } from '../../src/read/dwarf/constants.js';
import { Entry } from '../../src/read/dwarf/entry.js';
import { type Operation, readExpression } from '../../src/read/dwarf/expression.js';
import type { LocationEntry } from '../../src/read/dwarf/lists.js';
import { FOLDED } from '../../src/read/dwarf/split-globals.js';
import type { Unit } from '../../src/read/dwarf/unit.js';
import { END } from '../../src/read/offsets.js';
import { hashOf } from '../int-map.js';
import type { LossReason } from '../report.js';

/** A Wasm value that an expression reads. */
export interface Slot {
  kind: 'local' | 'global' | 'stack';
  /** `END` for the linker's mark of a base that it folded away, and otherwise less. */
  index: number;
}

/** One part of a Wasm location, up to a `DW_OP_piece` or the end. */
export interface Piece {
  /** `memory` computes a linear-memory address; `value` computes the object itself; `implicit` holds its bytes. */
  kind: 'empty' | 'memory' | 'value' | 'implicit' | 'unsupported';
  /**
   * Without a final `stack_value`. Indexed operands are resolved; `WASM_location` has the position in `slots` as its
   * `first`; `convert` has the size in `first`, and 1 in `second` if the type is signed; a branch has its target's
   * position in `first`.
   */
  operations: Operation[];
  slots: Slot[];
  usesFrameBase: boolean;
  /** Whether it dereferences. A `memory` piece needs the base in any case. */
  readsMemory: boolean;
  /** The operand of its `DW_OP_addr`. */
  staticAddress: number | undefined;
  /** Its `piece` or `bit_piece`. */
  terminator: Operation | undefined;
  /** Why it is not believed, if so. */
  distrusted?: LossReason;
}

export interface WasmExpression {
  pieces: Piece[];
  addressSize: number;
  /** Those of all the pieces. */
  slots: Slot[];
  /** -1 if it names no local. */
  highestLocal: number;
  usesStack: boolean;
  usesFrameBase: boolean;
  /** The operand of its first `DW_OP_addr`. */
  staticAddress: number | undefined;
}

const SLOT_KINDS: Record<number, Slot['kind'] | undefined> = {
  [WASM_LOCATION.local]: 'local',
  [WASM_LOCATION.global]: 'global',
  [WASM_LOCATION.stack]: 'stack',
  [WASM_LOCATION.fixedGlobal]: 'global',
};
const INDEXED: Record<number, number> = {
  [DW_OP.addrx]: DW_OP.addr,
  [DW_OP.GNU_addr_index]: DW_OP.addr,
  [DW_OP.constx]: DW_OP.constu,
  [DW_OP.GNU_const_index]: DW_OP.constu,
};
const FLOATS: (number | undefined)[] = [DW_ATE.float, DW_ATE.complex_float];
const SIGNED: (number | undefined)[] = [DW_ATE.signed, DW_ATE.signed_char];
const PLAIN: number[] = [DW_OP.nop, DW_OP.push_object_address];
/** The longest expression whose bytes, with its length and address size, fit a number to cache it by. */
const MAX_CACHED_LENGTH = 6;
const CACHE_BITS = 13;

function resolveConversion(operation: Operation, unit: Unit): boolean {
  const type = operation.first === 0 ? undefined : new Entry(unit, unit.offset + operation.first);
  const encoding = type?.number(DW_AT.encoding);
  operation.code = DW_OP.convert;
  operation.first = type ? (type.number(DW_AT.byte_size) ?? 0) : unit.addressSize;
  operation.second = Number(SIGNED.includes(encoding));
  // LLVM names its one-bit type DW_ATE_unsigned_1 and rounds the size; the value is 0 or 1 in any case.
  if (operation.first === 0 && !operation.second) operation.first = 1;
  return operation.first >= 1 && operation.first <= 8 && !FLOATS.includes(encoding);
}

const slotIndex = (index: number): number => (index === FOLDED ? END : Math.min(index, END - 1) | 0);

/** Notes in the piece what an operation needs. Returns false if it has no translation. */
function resolve(operation: Operation, piece: Piece, unit: Unit): boolean {
  if (operation.code in INDEXED) {
    operation.code = INDEXED[operation.code];
    operation.first = unit.indexedAddress(operation.first);
  }
  const { code, first, second } = operation;
  if (code === DW_OP.WASM_location) {
    const kind = SLOT_KINDS[first];
    operation.first = piece.slots.length;
    return kind !== undefined && piece.slots.push({ kind, index: slotIndex(second) }) > 0;
  }
  if (code === DW_OP.convert || code === DW_OP.GNU_convert) return resolveConversion(operation, unit);
  if (code === DW_OP.bra || code === DW_OP.skip) {
    const target = operation.end + first;
    operation.first = piece.operations.findIndex(({ start }) => start === target);
    if (target >= (piece.operations.at(-1) as Operation).end) operation.first = piece.operations.length;
    return operation.first >= 0;
  }
  if (code === DW_OP.addr) piece.staticAddress = first;
  else if (code === DW_OP.fbreg) piece.usesFrameBase = true;
  else if (code === DW_OP.deref || code === DW_OP.deref_size) piece.readsMemory = true;
  else return (code >= DW_OP.const1u && code <= DW_OP.lit31 && code !== DW_OP.xderef) || PLAIN.includes(code);
  return code !== DW_OP.deref_size || (first >= 1 && first <= 8);
}

function toPiece(operations: Operation[], terminator: Operation | undefined, unit: Unit): Piece {
  const piece: Piece = {
    kind: 'memory',
    operations,
    slots: [],
    usesFrameBase: false,
    readsMemory: false,
    staticAddress: undefined,
    terminator,
  };
  const last = operations.at(-1)?.code;
  if (last === undefined) piece.kind = 'empty';
  else if (last === DW_OP.implicit_value && operations.length === 1) piece.kind = 'implicit';
  else {
    if (last === DW_OP.stack_value) {
      operations.pop();
      piece.kind = operations.length > 0 ? 'value' : 'empty';
    }
    if (!operations.every((operation) => resolve(operation, piece, unit))) piece.kind = 'unsupported';
  }
  return piece;
}

/** `startsWithObject` is for a member's location, which finds its object's address on the stack. */
export function parseExpression(source: LocationEntry, unit: Unit, startsWithObject: boolean = false): WasmExpression {
  const pieces: Piece[] = [];
  let pending: Operation[] = [];
  for (const operation of readExpression(new Cursor(source.bytes, 'expression', source.start, source.end), unit)) {
    // LLVM has emitted a bare plus_uconst where it meant fbreg.
    if (operation.code === DW_OP.plus_uconst && pending.length === 0 && !startsWithObject) operation.code = DW_OP.fbreg;
    if (operation.code === DW_OP.piece || operation.code === DW_OP.bit_piece) {
      pieces.push(toPiece(pending, operation, unit));
      pending = [];
    } else pending.push(operation);
  }
  if (pending.length > 0 || pieces.length === 0) pieces.push(toPiece(pending, undefined, unit));
  const slots = pieces.length === 1 ? pieces[0].slots : pieces.flatMap((piece) => piece.slots);
  return {
    pieces,
    addressSize: unit.addressSize,
    slots,
    highestLocal: slots.reduce(
      (highest, { kind, index }) => (kind === 'local' ? Math.max(highest, index) : highest),
      -1,
    ),
    usesStack: slots.some(({ kind }) => kind === 'stack'),
    usesFrameBase: pieces.some((piece) => piece.usesFrameBase),
    staticAddress: pieces.find((piece) => piece.staticAddress !== undefined)?.staticAddress,
  };
}

/** Most of a module's locations are the same few bytes that name a local, so each is parsed about once. */
export class ExpressionCache {
  /** An expression takes the place that its bytes hash to, from whichever was there. */
  private readonly keys = new Float64Array(1 << CACHE_BITS).fill(-1);
  private readonly parsed = new Array<WasmExpression>(1 << CACHE_BITS);

  parse(source: LocationEntry, unit: Unit): WasmExpression {
    const { bytes, start, end } = source;
    if (end - start > MAX_CACHED_LENGTH) return parseExpression(source, unit);
    let key = end - start + (unit.addressSize & 8);
    for (let at = start; at < end; at++) key = key * 256 + bytes[at];
    const place = hashOf(key | 0, CACHE_BITS);
    if (this.keys[place] === key) return this.parsed[place];
    const expression = parseExpression(source, unit);
    if (!bytes.subarray(start, end).some(dependsOnUnit)) {
      this.keys[place] = key;
      this.parsed[place] = expression;
    }
    return expression;
  }
}

function dependsOnUnit(code: number): boolean {
  return code in INDEXED || code === DW_OP.convert || code === DW_OP.GNU_convert;
}

/** Locates address 0 of the linear memory. */
export const memoryStart: WasmExpression = parseExpression(
  { bytes: Uint8Array.of(DW_OP.lit0), start: 0, end: 1, from: 0, to: Infinity },
  { version: 5, addressSize: 4, offsetSize: 4 } as Unit,
);
