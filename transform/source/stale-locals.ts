import type { LineTable } from '../../src/read/dwarf/lines.js';
import type { CodeOffset } from '../../src/read/offsets.js';
import { InstructionReader, OP } from '../../src/read/wasm/instructions.js';
import type { Body, WasmModule } from '../../src/read/wasm/module.js';
import type { WasmLocation } from './function.js';

/** In sound modules about one range in twenty starts after a write to some other local. */
const AGREEMENTS_PER_DISAGREEMENT = 4;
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
  readonly written = new Set<number>();
  /** By the offset just after the write. */
  private readonly localByEnd = new Map<CodeOffset, number>();
  /** The locals whose first value is computed as a frame base is: the stack pointer, lowered or aligned. */
  private readonly frameBases = new Set<number>();

  constructor(module: WasmModule, body: Body) {
    const reader = new InstructionReader(module, body);
    for (let before = 0; reader.next(); ) {
      const { opcode, immediate } = reader;
      if (opcode === OP.localSet || opcode === OP.localTee) {
        if (!this.written.has(immediate) && FRAME_SET_UP.includes(before)) this.frameBases.add(immediate);
        this.written.add(immediate);
        this.localByEnd.set(reader.nextOffset, immediate);
      }
      if (opcode !== OP.localTee) before = opcode;
    }
  }

  /**
   * Whether the code bears out the DWARF's local numbers. wasm-opt updates addresses but not those. LLVM starts a
   * variable's range right after the write to its local, so each range that starts after a write is a witness.
   */
  confirms(variables: Iterable<WasmLocation[] | undefined>, frameBase: number | undefined): boolean {
    if (frameBase !== undefined && !this.frameBases.has(frameBase)) return false;
    const agreesAt = new Map<CodeOffset, boolean>();
    for (const locations of variables) {
      for (const { from, expression } of locations ?? []) {
        const local = expression.highestLocal >= 0 ? this.localByEnd.get(from) : undefined;
        if (local === undefined) continue;
        const agrees = expression.slots.some(({ kind, index }) => kind === 'local' && index === local);
        agreesAt.set(from, agrees || agreesAt.get(from) === true);
      }
    }
    const agreements = [...agreesAt.values()].filter(Boolean).length + Number(frameBase !== undefined);
    const disagreements = [...agreesAt.values()].filter((agrees) => !agrees).length;
    return this.written.size === 0 || agreements > AGREEMENTS_PER_DISAGREEMENT * disagreements;
  }
}
