import { artifactError } from '../../native/elf.js';
import type { InputError } from '../../read/errors.js';
import type { CodeOffset } from '../../read/offsets.js';
import { lowerBound } from '../../read/search.js';
import { InstructionReader, OP } from '../../read/wasm/instructions.js';
import type { Body, WasmModule } from '../../read/wasm/module.js';
import type { LineNumbers } from '../adapter.js';

/** An LLVM-based compiler's way of recording Wasm positions. */
export interface Convention {
  lineNumbers: LineNumbers;
  /** A function's symbol is this and its position among the module's own functions. */
  symbolPrefix: string;
  /** WAVM emits nothing for constants, so a line that names one gives away another module. */
  isStockWavm: boolean;
  /** Whether the IR went through `IrPinner`. */
  isPinned: boolean;
}

const WITHOUT_CODE = new Set<number>([OP.nop, OP.drop, OP.i32Const, OP.i64Const, OP.f32Const, OP.f64Const]);

export function otherModule(evidence: string): InputError {
  return artifactError(`compiled from another module: ${evidence}. Compile this module again`);
}

interface Instructions {
  offsets: Uint32Array;
  /** Where each function is called. */
  calls: Map<number, CodeOffset[]>;
}

/** Turns line numbers into code offsets, and refuses those that cannot come from this module. */
export class Positions {
  private readonly bodies = new Map<Body, Instructions>();

  constructor(
    private readonly module: WasmModule,
    private readonly convention: Convention,
  ) {}

  /** Line 0 is no position. That hides ordinal 0, where ordinals start there. */
  offset(body: Body, line: number): CodeOffset | null {
    if (line === 0) return null;
    const offset = this.lookUp(body, line);
    if (offset === undefined || (this.convention.isStockWavm && WITHOUT_CODE.has(this.module.code[offset]))) {
      throw otherModule(`its line ${line} names no instruction with code in ${this.module.functionName(body.index)}`);
    }
    return offset;
  }

  /**
   * What line 0 stands for where a function starts. With ordinals from 0 it also covers the first instruction, which
   * matters more than the prologue if that is a call, which backtraces show, or if there is no prologue.
   */
  entry(body: Body, isInlined: boolean): CodeOffset {
    const [first] = this.instructions(body).offsets;
    const hidesFirst = this.convention.lineNumbers === 'ordinals' && (isInlined || this.module.code[first] === OP.call);
    return hidesFirst ? first : body.start;
  }

  /** Where `caller` calls the inlined `callee`, if that can be told. */
  call(caller: Body, line: number, callee: Body): CodeOffset | undefined {
    const { calls, offsets } = this.instructions(caller);
    const sites = calls.get(callee.index) ?? [];
    const offset = this.offset(caller, line);
    if (this.convention.isStockWavm && !(offset === null ? sites.length > 0 : sites.includes(offset))) {
      const [from, to] = [caller, callee].map(({ index }) => this.module.functionName(index));
      throw otherModule(`it inlines a call from ${from} to ${to} that is not in this module`);
    }
    return offset ?? (sites.length === 1 || sites[0] === offsets[0] ? sites[0] : undefined);
  }

  private lookUp(body: Body, line: number): CodeOffset | undefined {
    const { offsets } = this.instructions(body);
    const { lineNumbers } = this.convention;
    if (lineNumbers === 'ordinals') return offsets[line];
    if (lineNumbers === 'ordinals-from-1') return offsets[line - 1];
    const offset = lineNumbers === 'file-offsets' ? line - this.module.codeStart : line;
    return offset === body.start || offsets[lowerBound(offsets, offset)] === offset ? offset : undefined;
  }

  private instructions(body: Body): Instructions {
    const known = this.bodies.get(body);
    if (known) return known;
    const offsets: CodeOffset[] = [];
    const calls = new Map<number, CodeOffset[]>();
    for (const reader = new InstructionReader(this.module, body); reader.next(); ) {
      offsets.push(reader.offset);
      if (reader.opcode !== OP.call) continue;
      if (!calls.has(reader.immediate)) calls.set(reader.immediate, []);
      calls.get(reader.immediate)?.push(reader.offset);
    }
    const instructions = { offsets: Uint32Array.from(offsets), calls };
    this.bodies.set(body, instructions);
    return instructions;
  }
}
