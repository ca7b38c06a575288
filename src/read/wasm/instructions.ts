import { ANY_NUMBER } from '../column.js';
import { Cursor } from '../cursor.js';
import { hex } from '../errors.js';
import type { CodeOffset } from '../offsets.js';
import type { Body, WasmModule } from './module.js';
import { FIRST_PREFIX, IMMEDIATES, LAST_PREFIX, OPCODES_PER_PREFIX, SHAPE, tableIndex } from './opcodes.js';
import { readValueType, skipHeapType, type ValueType } from './types.js';

export { OP } from './opcodes.js';

const EMPTY_BLOCK = 0x40;
const HAS_MEMORY_INDEX = 0x40;
/** The kinds of `try_table` clause below this name a tag before their label. */
const CATCH_ALL = 2;

/** Steps through one body's instructions, allocating nothing for each: `while (reader.next()) use(reader.opcode)`. */
export class InstructionReader {
  offset: CodeOffset = 0;
  /** As in `OP`: a prefixed opcode is `prefix << 16 | number`. */
  opcode: number = 0;
  /**
   * An index, label, lane or integer constant (exact up to 2^53); a memory access's offset; a block's type index, or
   * -1 if it has none. Zero for the rest.
   */
  immediate: number = ANY_NUMBER;
  /** The second of two indices, or the memory that an access uses. */
  second: number = 0;
  /** The result of a block that has no type index, or of a typed `select`. */
  resultType: ValueType | undefined = undefined;
  /** The first `labelCount` are the targets of a `br_table` (the default last) or of a `try_table`'s clauses. */
  readonly labels: number[] = [];
  labelCount: number = 0;
  /** The types of the body's locals, parameters first. */
  readonly locals: ValueType[];
  /** @internal The opcode's place in the tables of `opcodes.ts`. */
  row: number = 0;
  private readonly cursor: Cursor;

  constructor(module: WasmModule, body: Body) {
    const { types, firstInstruction } = module.locals(body);
    this.locals = types;
    this.cursor = new Cursor(module.code, 'code section', firstInstruction, body.end);
  }

  /** Where the next instruction starts. */
  get nextOffset(): CodeOffset {
    return this.cursor.pos;
  }

  /** Decodes the next instruction; false at the body's end. */
  next(): boolean {
    const cursor = this.cursor;
    if (cursor.pos >= cursor.end) return false;
    this.offset = cursor.pos;
    const first = cursor.bytes[cursor.pos++];
    if (first >= FIRST_PREFIX && first <= LAST_PREFIX) this.readPrefixed(first);
    else this.opcode = this.row = first;
    const shape = SHAPE[this.row];
    if (shape === IMMEDIATES.index) this.immediate = cursor.uleb();
    else if (shape === IMMEDIATES.none) this.immediate = 0;
    else if (shape === IMMEDIATES.signed) this.immediate = cursor.sleb();
    else if (shape === IMMEDIATES.memory) this.readMemoryArgument();
    else this.readRareImmediates(shape);
    return true;
  }

  /** @internal Decodes the instruction that starts at an offset. */
  readAt(offset: CodeOffset): this {
    this.cursor.pos = offset;
    this.next();
    return this;
  }

  /** Throws an `InputError` that names the current instruction's offset. */
  fail(cause: string): never {
    return this.cursor.fail(cause, this.offset);
  }

  private readPrefixed(prefix: number): void {
    const number = this.cursor.uleb();
    if (number >= OPCODES_PER_PREFIX) this.fail(`unknown opcode ${hex(prefix)} ${hex(number)}`);
    this.opcode = (prefix << 16) | number;
    this.row = tableIndex(prefix, number);
  }

  private readMemoryArgument(): void {
    this.second = this.cursor.uleb() & HAS_MEMORY_INDEX ? this.cursor.uleb() : 0;
    this.immediate = this.cursor.uleb();
  }

  private readRareImmediates(shape: number): void {
    const cursor = this.cursor;
    this.immediate = 0;
    switch (shape) {
      case IMMEDIATES.blockType:
        this.readBlockType();
        break;
      case IMMEDIATES.indexPair:
        this.immediate = cursor.uleb();
        this.second = cursor.uleb();
        break;
      case IMMEDIATES.memoryLane:
        this.readMemoryArgument();
        cursor.u8();
        break;
      case IMMEDIATES.bytes4:
      case IMMEDIATES.bytes8:
      case IMMEDIATES.bytes16:
        cursor.skip(4 << (shape - IMMEDIATES.bytes4));
        break;
      case IMMEDIATES.labels:
        this.labelCount = cursor.count() + 1;
        for (let i = 0; i < this.labelCount; i++) this.labels[i] = cursor.uleb();
        break;
      case IMMEDIATES.valueTypes:
        for (let left = cursor.count(); left > 0; left--) this.resultType = readValueType(cursor);
        break;
      case IMMEDIATES.heapType:
        skipHeapType(cursor);
        break;
      case IMMEDIATES.tryTable:
        this.readTryTable();
        break;
      case IMMEDIATES.cast:
        cursor.u8();
        this.immediate = cursor.uleb();
        skipHeapType(cursor);
        skipHeapType(cursor);
        break;
      default:
        this.fail(
          `unknown opcode ${this.opcode > 0xff ? `${hex(this.opcode >> 16)} ` : ''}${hex(this.opcode & 0xffff)}`,
        );
    }
  }

  private readBlockType(): void {
    const cursor = this.cursor;
    const first = cursor.bytes[cursor.pos];
    this.immediate = -1;
    this.resultType = undefined;
    if (first === EMPTY_BLOCK) cursor.u8();
    else if (first > EMPTY_BLOCK && first < 0x80) this.resultType = readValueType(cursor);
    else this.immediate = cursor.sleb();
  }

  private readTryTable(): void {
    this.readBlockType();
    this.labelCount = this.cursor.count();
    for (let i = 0; i < this.labelCount; i++) {
      if (this.cursor.u8() < CATCH_ALL) this.cursor.uleb();
      this.labels[i] = this.cursor.uleb();
    }
  }
}
