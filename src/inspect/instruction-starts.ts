import type { CodeOffset } from '../read/offsets.js';
import { InstructionReader } from '../read/wasm/instructions.js';
import type { Body, WasmModule } from '../read/wasm/module.js';
import { quietly } from './entries.js';

/** Where a module's instructions start. The start of a body counts as one. Bodies are decoded when first asked for. */
export class InstructionStarts {
  private readonly marks: Uint8Array;

  constructor(private readonly module: WasmModule) {
    this.marks = new Uint8Array(module.code.length);
  }

  has(offset: CodeOffset): boolean {
    if (this.marks[offset]) return true;
    const body = this.module.bodyAt(offset);
    if (body && !this.marks[body.start]) this.decode(body);
    return this.marks[offset] === 1;
  }

  /** The start of the instruction that holds an offset within a body. */
  startOf(offset: CodeOffset): CodeOffset {
    return this.has(offset) ? offset : this.marks.lastIndexOf(1, offset);
  }

  private decode(body: Body): void {
    const { marks } = this;
    marks[body.start] = 1;
    let known = body.start + 1;
    quietly(() => {
      for (const reader = new InstructionReader(this.module, body); reader.next(); known = reader.nextOffset) {
        marks[reader.offset] = 1;
      }
    });
    // Past an opcode that we do not know, any offset may be right.
    marks.fill(1, known, body.end);
  }
}
