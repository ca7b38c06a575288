// `block`, `loop`, `end` and the like only give the code its shape: natively they would be labels. LLVM still puts
// rows on them, often the first row of the statement that follows, and a branch arrives past that row's address.
import type { CodeOffset } from '../../src/read/offsets.js';
import { OP } from '../../src/read/wasm/instructions.js';
import type { Body } from '../../src/read/wasm/module.js';

const [BARE, TYPED, INDEXED] = [1, 2, 3];
/** By opcode: whether it is structure, and whether a block type or an index follows it. */
const STRUCTURE = new Uint8Array(256);
STRUCTURE[OP.nop] = STRUCTURE[OP.end] = STRUCTURE[OP.catchAll] = BARE;
STRUCTURE[OP.catch] = STRUCTURE[OP.delegate] = INDEXED;
STRUCTURE[OP.block] = STRUCTURE[OP.loop] = STRUCTURE[OP.try] = TYPED;
/** `(ref null HEAP_TYPE)` and `(ref HEAP_TYPE)` */
const LONG_TYPES = [0x63, 0x64];

/** Finds the stretches of one body that hold nothing but structure. */
export class Structure {
  /** What the last `skip` passed over. Branches arrive after a `loop`, and after an `end` or a `catch`. */
  passedLoop = false;
  passedEnd = false;
  /** The last stretch that was scanned. A `switch` opens with a `block` for each case, and each is asked about. */
  private start: CodeOffset = 0;
  private end: CodeOffset = 0;
  /** In that stretch: where the last `loop` and the last `end` or `catch` stop, or 0. */
  private afterLoop: CodeOffset = 0;
  private afterEnd: CodeOffset = 0;

  constructor(
    private readonly code: Uint8Array,
    private readonly body: Body,
    readonly firstInstruction: CodeOffset,
  ) {}

  /** The body's last `end` returns, so it is not. */
  isAt(offset: CodeOffset): boolean {
    return STRUCTURE[this.code[offset]] > 0 && offset >= this.firstInstruction && offset < this.body.end - 1;
  }

  /** The first instruction, from an offset on, that does some work. */
  skip(offset: CodeOffset): CodeOffset {
    const isAt = this.isAt(offset);
    if (isAt && (offset < this.start || offset >= this.end)) this.scan(offset);
    this.passedLoop = isAt && this.afterLoop > offset;
    this.passedEnd = isAt && this.afterEnd > offset;
    return isAt ? this.end : offset;
  }

  /** The head of the innermost loop that opens at an offset, or else that offset. */
  pastLoops(offset: CodeOffset): CodeOffset {
    this.skip(offset);
    return this.passedLoop ? this.afterLoop : offset;
  }

  private scan(offset: CodeOffset): void {
    const { code } = this;
    this.start = offset;
    this.afterLoop = this.afterEnd = 0;
    while (this.isAt(offset)) {
      const opcode = code[offset++];
      if (STRUCTURE[opcode] === TYPED && LONG_TYPES.includes(code[offset])) offset++;
      if (STRUCTURE[opcode] !== BARE) while (code[offset++] & 0x80);
      if (opcode === OP.loop) this.afterLoop = offset;
      else if (opcode === OP.end || opcode === OP.catchAll || STRUCTURE[opcode] === INDEXED) this.afterEnd = offset;
    }
    this.end = offset;
  }
}
