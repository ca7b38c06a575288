import { integers } from '../../src/read/column.js';
import type { LineTable } from '../../src/read/dwarf/lines.js';
import type { CodeOffset } from '../../src/read/offsets.js';
import { lowerBound } from '../../src/read/search.js';
import { InstructionReader, OP } from '../../src/read/wasm/instructions.js';
import type { Body, WasmModule } from '../../src/read/wasm/module.js';
import type { WasmLocation } from './function.js';

/** In sound modules about one range in twenty starts after a write to some other local. */
const AGREEMENTS_PER_DISAGREEMENT = 4;
const FRAME_BASE = 2;
const I64_SUB = 0x7d;
const I32_AND = 0x71;
const I64_AND = 0x83;
const FRAME_SET_UP: number[] = [OP.i32Sub, I64_SUB, I32_AND, I64_AND, OP.globalGet];

/** Binaryen gives every row an address of its own, which compilers do only where a sequence starts. */
export function wasRewritten(lines: LineTable | undefined): boolean {
  return lines !== undefined && lines.addressResets * 2 > lines.count;
}

/** Where one body writes its locals. */
export class LocalWrites {
  /** By local: 0 if nothing writes it, else 1, or `FRAME_BASE` if its first value is computed as a frame base is. */
  private readonly uses: Int32Array;
  /** The offset just after each write, and the local that it writes. */
  private readonly ends: CodeOffset[] = [];
  private readonly locals: number[] = [];

  constructor(module: WasmModule, body: Body) {
    const reader = new InstructionReader(module, body);
    this.uses = integers(reader.locals.length);
    for (let before = 0; reader.next(); ) {
      const { opcode, immediate } = reader;
      if (opcode === OP.localSet || opcode === OP.localTee) {
        if (this.uses[immediate] === 0) this.uses[immediate] = FRAME_SET_UP.includes(before) ? FRAME_BASE : 1;
        this.ends.push(reader.nextOffset);
        this.locals.push(immediate);
      }
      if (opcode !== OP.localTee) before = opcode;
    }
  }

  isUntouched(local: number): boolean {
    return this.uses[local] === 0;
  }

  /**
   * Whether the code bears out the DWARF's local numbers. wasm-opt updates addresses but not those. LLVM starts a
   * variable's range right after the write to its local, so each range that starts after a write is a witness.
   */
  confirms(variables: Iterable<WasmLocation[] | undefined>, frameBase: number | undefined): boolean {
    if (frameBase !== undefined && this.uses[frameBase] !== FRAME_BASE) return false;
    const agreesAt = new Map<CodeOffset, boolean>();
    for (const locations of variables) {
      for (const { from, expression } of locations ?? []) {
        const write = expression.highestLocal >= 0 ? lowerBound(this.ends, from) : this.ends.length;
        if (write === this.ends.length || this.ends[write] !== from) continue;
        const local = this.locals[write];
        const agrees = expression.slots.some(({ kind, index }) => kind === 'local' && index === local);
        agreesAt.set(from, agrees || agreesAt.get(from) === true);
      }
    }
    const agreements = [...agreesAt.values()].filter(Boolean).length + Number(frameBase !== undefined);
    const disagreements = [...agreesAt.values()].filter((agrees) => !agrees).length;
    return this.ends.length === 0 || agreements > AGREEMENTS_PER_DISAGREEMENT * disagreements;
  }
}
