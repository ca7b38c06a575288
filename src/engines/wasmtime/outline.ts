import { Cursor } from '../../read/cursor.js';
import type { CodeOffset } from '../../read/offsets.js';
import { InstructionReader, OP } from '../../read/wasm/instructions.js';
import type { Body, WasmModule } from '../../read/wasm/module.js';
import { FIRST_PREFIX, LAST_PREFIX, opensBlock, RESULT_COUNT } from '../../read/wasm/opcodes.js';
import { instructionOffsets } from '../../read/wasm/scan.js';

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
for (const opcode of [OP.localSet, OP.localTee]) BY_OPCODE[opcode] |= MARK.assignment | MARK.copy;
for (const opcode of [OP.loop, OP.else, OP.end, OP.catch, OP.catchAll, OP.delegate]) BY_OPCODE[opcode] |= MARK.join;
BY_OPCODE[OP.loop] |= MARK.loop;

const FRESH = { no: 0, yes: MARK.copy, depends: 0x80 } as const;
/** By first byte: whether an instruction makes a new value. */
const MAKES_VALUE = RESULT_COUNT.slice(0, 256).map((results) => (results > 0 ? FRESH.yes : FRESH.no));
for (const opcode of [OP.globalGet, OP.select]) MAKES_VALUE[opcode] = FRESH.yes;
for (const opcode of [OP.call, OP.callIndirect]) MAKES_VALUE[opcode] = FRESH.depends;
MAKES_VALUE.fill(FRESH.depends, FIRST_PREFIX, LAST_PREFIX + 1);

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
    const { marks, module } = this;
    const { code } = module;
    const reader = new InstructionReader(module, body);
    const offsets = instructionOffsets(module, body);
    const blocks: number[] = [];
    marks.fill(MARK.start, body.start, reader.nextOffset);
    for (let i = 0, fresh: number = FRESH.no; i < offsets.length; i++) {
      const opcode = code[offsets[i]];
      let mark = BY_OPCODE[opcode] & ~fresh;
      fresh = MAKES_VALUE[opcode];
      if (fresh === FRESH.depends) fresh = this.makesValue(reader.readAt(offsets[i])) ? FRESH.yes : FRESH.no;
      else if (opcode <= OP.tryTable) {
        if (opensBlock(opcode)) blocks.push(opcode);
        else if ((opcode === OP.end || opcode === OP.delegate) && blocks.pop() === OP.loop) mark |= MARK.loopEnd;
      }
      marks[offsets[i]] = mark;
    }
  }

  private makesValue({ opcode, row, immediate }: InstructionReader): boolean {
    if (opcode === OP.call) return this.module.signature(immediate).results.length > 0;
    return (opcode === OP.callIndirect ? this.module.functionTypeAt(immediate).results.length : RESULT_COUNT[row]) > 0;
  }
}
