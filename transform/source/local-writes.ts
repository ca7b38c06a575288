import { type CodeOffset, END } from '../../src/read/offsets.js';
import { lowerBound } from '../../src/read/search.js';
import { InstructionReader, OP } from '../../src/read/wasm/instructions.js';
import type { Body, WasmModule } from '../../src/read/wasm/module.js';
import { opensBlock } from '../../src/read/wasm/opcodes.js';
import { instructionOffsets } from '../../src/read/wasm/scan.js';

/** 0 for the opcodes that write a local. */
const WRITES_NONE = new Uint8Array(256).fill(1).fill(0, OP.localSet, OP.localTee + 1);

/** Where one body writes its locals. */
export class LocalWrites {
  private readonly reader: InstructionReader;

  constructor(
    private readonly module: WasmModule,
    private readonly body: Body,
  ) {
    this.reader = new InstructionReader(module, body);
  }

  /** The local that the instruction before an offset writes. */
  writtenBefore(offset: CodeOffset): number | undefined {
    const offsets = instructionOffsets(this.module, this.body);
    const next = lowerBound(offsets, offset);
    if (next === 0 || WRITES_NONE[this.module.code[offsets[next - 1]]]) return undefined;
    const { nextOffset, immediate } = this.reader.readAt(offsets[next - 1]);
    return nextOffset === offset ? immediate : undefined;
  }

  /** How far a local is sure to keep the value that it has at `from`, an offset outside all loops. */
  keptUntil(local: number, from: CodeOffset): CodeOffset {
    const { code } = this.module;
    const offsets = instructionOffsets(this.module, this.body);
    for (let i = lowerBound(offsets, from); i < offsets.length - 1; i++) {
      const offset = offsets[i];
      // One test, which nearly always fails, for the opcode and the low bits of its index.
      if (WRITES_NONE[code[offset]] | ((code[offset + 1] ^ local) & 0x7f)) continue;
      if (this.reader.readAt(offset).immediate === local) return Math.min(this.loopTop(offsets, i), offsets[i + 1]);
    }
    return END;
  }

  /** The outermost loop around an instruction, all of which can run after it. */
  private loopTop(offsets: Int32Array, instruction: number): CodeOffset {
    const { code } = this.module;
    let top = END;
    for (let i = 0, depth = 0; i < instruction; i++) {
      const opcode = code[offsets[i]];
      if (depth === 0) {
        if (opcode !== OP.loop) continue;
        top = offsets[i];
        depth = 1;
      } else if (opensBlock(opcode)) depth++;
      else if ((opcode === OP.end || opcode === OP.delegate) && --depth === 0) top = END;
    }
    return top;
  }
}
