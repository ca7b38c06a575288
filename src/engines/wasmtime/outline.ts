import { Cursor } from '../../read/cursor.js';
import type { CodeOffset } from '../../read/offsets.js';
import { InstructionReader, OP } from '../../read/wasm/instructions.js';
import type { Body, WasmModule } from '../../read/wasm/module.js';
import { RESULT_COUNT } from '../../read/wasm/opcodes.js';

/** What is at a code offset. */
export const MARK = {
  /** An instruction starts here, or this is in a body's local declarations. */
  start: 1,
  /** `local.set` or `local.tee`. */
  assignment: 2,
  /** The value that it assigns does not come from the instruction just before. */
  copy: 4,
  /** Paths of control may meet here. */
  join: 8,
  loop: 16,
  loopEnd: 32,
} as const;

const BY_OPCODE = new Uint8Array(256).fill(MARK.start);
for (const opcode of [OP.localSet, OP.localTee]) BY_OPCODE[opcode] |= MARK.assignment;
for (const opcode of [OP.loop, OP.else, OP.end, OP.catch, OP.catchAll, OP.delegate]) BY_OPCODE[opcode] |= MARK.join;
BY_OPCODE[OP.loop] |= MARK.loop;

const opensBlock = (opcode: number): boolean =>
  (opcode >= OP.block && opcode <= OP.if) || opcode === OP.try || opcode === OP.tryTable;

/** The little that the adapter has to know of each instruction, from one pass over the module. */
export class Outline {
  /** `MARK` bits by code offset. */
  readonly marks: Uint8Array;
  private readonly cursor: Cursor;

  constructor(readonly module: WasmModule) {
    this.marks = new Uint8Array(module.code.length);
    this.cursor = new Cursor(module.code, 'code section');
    for (const body of module.bodies) this.scan(body);
  }

  /** The local that the instruction at an offset assigns, or -1. */
  assignedAt(offset: CodeOffset): number {
    if ((this.marks[offset] & MARK.assignment) === 0) return -1;
    this.cursor.pos = offset + 1;
    return this.cursor.uleb();
  }

  instructionAfter(offset: CodeOffset): CodeOffset {
    do offset++;
    while (this.marks[offset] === 0);
    return offset;
  }

  private scan(body: Body): void {
    const { marks } = this;
    const reader = new InstructionReader(this.module, body);
    const blocks: number[] = [];
    marks.fill(MARK.start, body.start, reader.nextOffset);
    for (let isFresh = false; reader.next(); isFresh = this.makesValue(reader)) {
      const { opcode } = reader;
      let mark = opcode > 0xff ? MARK.start : BY_OPCODE[opcode];
      if (mark & MARK.assignment && !isFresh) mark |= MARK.copy;
      else if (opcode <= OP.tryTable) {
        if (opensBlock(opcode)) blocks.push(opcode);
        else if ((opcode === OP.end || opcode === OP.delegate) && blocks.pop() === OP.loop) mark |= MARK.loopEnd;
      }
      marks[reader.offset] = mark;
    }
  }

  private makesValue({ opcode, row, immediate }: InstructionReader): boolean {
    if (RESULT_COUNT[row] > 0 || opcode === OP.globalGet || opcode === OP.select) return true;
    if (opcode === OP.call) return this.module.signature(immediate).results.length > 0;
    return opcode === OP.callIndirect && this.module.functionTypeAt(immediate).results.length > 0;
  }
}
