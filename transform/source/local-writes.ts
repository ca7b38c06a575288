import { type CodeOffset, END } from '../../src/read/offsets.js';
import { lowerBound } from '../../src/read/search.js';
import { InstructionReader, OP } from '../../src/read/wasm/instructions.js';
import type { Body, WasmModule } from '../../src/read/wasm/module.js';

/** Where one body writes its locals. */
export class LocalWrites {
  /** By write: the offset just after it, and its local. */
  private readonly ends: CodeOffset[] = [];
  private readonly locals: number[] = [];
  /** By write: the first offset that can run after it, which is the top of any loop around it. */
  private readonly effects: CodeOffset[] = [];

  constructor(module: WasmModule, body: Body) {
    const reader = new InstructionReader(module, body);
    let loopTop = END;
    let depthInLoop = 0;
    while (reader.next()) {
      const { opcode } = reader;
      if (opcode === OP.localSet || opcode === OP.localTee) {
        this.ends.push(reader.nextOffset);
        this.locals.push(reader.immediate);
        this.effects.push(Math.min(loopTop, reader.nextOffset));
      } else if (depthInLoop === 0) {
        if (opcode === OP.loop) [loopTop, depthInLoop] = [reader.offset, 1];
      } else if ((opcode >= OP.block && opcode <= OP.if) || opcode === OP.try || opcode === OP.tryTable) depthInLoop++;
      else if ((opcode === OP.end || opcode === OP.delegate) && --depthInLoop === 0) loopTop = END;
    }
  }

  /** The local that the instruction before an offset writes. */
  writtenBefore(offset: CodeOffset): number | undefined {
    const write = lowerBound(this.ends, offset);
    return this.ends[write] === offset ? this.locals[write] : undefined;
  }

  /** How far a local is sure to keep the value that it has at `from`, an offset outside all loops. */
  keptUntil(local: number, from: CodeOffset): CodeOffset {
    const write = this.locals.indexOf(local, lowerBound(this.ends, from + 1));
    return write < 0 ? END : this.effects[write];
  }
}
