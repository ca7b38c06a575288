/** Reads `.wasmtime.frames`, which `-D guest-debug` writes. */
import { artifactCursor } from '../../native/elf.js';
import type { Cursor } from '../../read/cursor.js';
import { readWords } from './bytes.js';

export const FRAMES_SECTION = '.wasmtime.frames';
/** From this version there is a point for every instruction, and before it only for calls. */
export const POINT_PER_INSTRUCTION_SINCE = 41;
export const EMPTY_STACK = 0xffffffff;

const HAS_INNER_FRAME = 0x80000000;

/** Where one function copies its state: the context, the locals and the operand stack, as offsets in one slot. */
export interface StateSlot {
  /** The slot's offset from the frame pointer. */
  base: number;
  locals: Uint32Array;
  /** A shape is the top of an operand stack. These give the shape below it, its offset and its type. */
  shapeParents: Uint32Array;
  shapeOffsets: Uint32Array;
  shapeTypes: Uint8Array;
}

export class FrameTable {
  /** For each program point, an offset in `.text` that lies inside its machine instruction. Ascending. */
  readonly points: Uint32Array;
  private readonly cursor: Cursor;
  private readonly pointRecords: Uint32Array;
  private readonly records: Uint32Array;
  /** By `module function`, with imports not counted. */
  private readonly descriptors = new Map<string, { at: number; base: number }>();

  constructor(bytes: Uint8Array, version: number) {
    const cursor = artifactCursor(bytes, FRAMES_SECTION);
    const ifPatchable = (): number => (version >= POINT_PER_INSTRUCTION_SINCE ? cursor.u32() : 0);
    const [descriptorCount, pointCount, patchCount] = [cursor.u32(), cursor.u32(), ifPatchable()];
    const [descriptorBytes, recordWords, patchBytes] = [cursor.u32(), cursor.u32(), ifPatchable()];
    const descriptorRanges = readWords(cursor, 2 * descriptorCount);
    const distances = readWords(cursor, descriptorCount);
    // The low bit of a key says whether the point is at the start of its instruction or at the end.
    this.points = readWords(cursor, pointCount).map((key) => (key >>> 1) - 1 + (key & 1));
    this.pointRecords = readWords(cursor, pointCount);
    cursor.skip(3 * 4 * patchCount);
    const pool = cursor.skip(descriptorBytes);
    this.records = readWords(cursor, recordWords);
    cursor.skip(patchBytes);
    if (!cursor.done) cursor.fail(`the table does not have the layout of Wasmtime ${version}`);
    distances.forEach((distance, i) => {
      cursor.pos = pool + descriptorRanges[2 * i];
      this.descriptors.set(`${cursor.u32()} ${cursor.u32()}`, { at: cursor.pos, base: -distance });
    });
    this.cursor = cursor;
  }

  /** The operand stack at a point; nothing is known of it inside inlined code. */
  shapeAt(point: number): number {
    const record = this.pointRecords[point];
    return this.records[record] >= HAS_INNER_FRAME ? EMPTY_STACK : (this.records[record + 2] ?? EMPTY_STACK);
  }

  stateSlot(moduleIndex: number, definedIndex: number): StateSlot | undefined {
    const descriptor = this.descriptors.get(`${moduleIndex} ${definedIndex}`);
    if (!descriptor) return undefined;
    const { cursor } = this;
    cursor.pos = descriptor.at;
    const [localCount, shapeCount] = [cursor.u32(), cursor.u32()];
    const locals = readWords(cursor, localCount);
    const shapeParents = readWords(cursor, shapeCount);
    const shapeOffsets = readWords(cursor, shapeCount);
    cursor.skip(localCount);
    if (shapeParents.some((parent, shape) => parent !== EMPTY_STACK && parent >= shape)) {
      cursor.fail('an operand stack rests on itself', descriptor.at);
    }
    return { base: descriptor.base, locals, shapeParents, shapeOffsets, shapeTypes: cursor.take(shapeCount) };
  }
}
