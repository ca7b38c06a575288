import { ByteWriter } from '../../../writer/bytes.js';
import { Cursor } from '../../read/cursor.js';
import { OP } from '../../read/wasm/instructions.js';
import type { Body, WasmModule } from '../../read/wasm/module.js';
import { OperandStack } from '../../read/wasm/operand-stack.js';
import { SECTION } from '../../read/wasm/sections.js';
import type { ValueType } from '../../read/wasm/types.js';

/** How one body was changed. */
export interface ShadowedBody {
  /** How many locals it had. The added ones follow them. */
  locals: number;
  /** For each added local, the operand-stack slot that it copies. */
  slots: number[];
  /** For each new ordinal, one more than the original instruction's ordinal, or 0 for none. */
  lines: Uint32Array;
}

const PREAMBLE_SIZE = 8;
const TYPE_CODES = { i32: 0x7f, i64: 0x7e, f32: 0x7d, f64: 0x7c, v128: 0x7b } as const;
type NumberType = keyof typeof TYPE_CODES;

/** Branches arrive just after these without running them, so the copies that follow are not their code. */
const LABELS = new Set<number>([OP.loop, OP.else, OP.end, OP.catch, OP.catchAll, OP.delegate]);

/** A local cannot be declared for a reference whose exact type is not known. */
function usesReferences(module: WasmModule, body: Body): boolean {
  for (const stack = new OperandStack(module, body); stack.next(); ) {
    if (stack.types.includes('ref')) return true;
  }
  return false;
}

class BodyRewriter {
  private readonly code = new ByteWriter();
  private readonly lines: number[] = [];
  private readonly added = new Map<string, { index: number; slot: number; type: ValueType }>();
  private readonly stack: OperandStack;

  constructor(
    private readonly module: WasmModule,
    private readonly body: Body,
  ) {
    this.stack = new OperandStack(module, body);
  }

  /** Writes the new body, with its size. */
  write(out: ByteWriter): ShadowedBody {
    this.copyInstructions();
    const { module, body, added, code } = this;
    const declarations = new Cursor(module.code, 'code section', body.start, body.end);
    const head = new ByteWriter().uleb(declarations.count() + added.size);
    head.copy(module.code, declarations.pos, module.locals(body).firstInstruction);
    for (const { type } of added.values()) head.uleb(1).u8(TYPE_CODES[type as NumberType]);
    out
      .uleb(head.length + code.length)
      .bytes(head.view())
      .bytes(code.view());
    const slots = [...added.values()].map(({ slot }) => slot);
    return { locals: this.stack.instruction.locals.length, slots, lines: Uint32Array.from(this.lines) };
  }

  private copyInstructions(): void {
    const { stack, module } = this;
    const shadowed = !usesReferences(module, this.body);
    let [firstPushed, pushLine] = [0, 0];
    for (let line = 1; stack.next(); line++) {
      if (shadowed && stack.reachable) this.copySlots(firstPushed, pushLine);
      const { offset, nextOffset, opcode } = stack.instruction;
      this.code.copy(module.code, offset, nextOffset);
      this.lines.push(line);
      [firstPushed, pushLine] = [stack.depth - stack.pops, LABELS.has(opcode) ? 0 : line];
    }
  }

  /** Copies the slots from `first` up, and leaves the stack as it is. */
  private copySlots(first: number, line: number): void {
    const { depth } = this.stack;
    for (let slot = depth - 1; slot >= first; slot--) this.access(slot > first ? OP.localSet : OP.localTee, slot, line);
    for (let slot = first + 1; slot < depth; slot++) this.access(OP.localGet, slot, line);
  }

  private access(opcode: number, slot: number, line: number): void {
    const type = this.stack.types[slot];
    const key = `${type} ${slot}`;
    const local = this.added.get(key) ?? { index: this.stack.instruction.locals.length + this.added.size, slot, type };
    this.added.set(key, local);
    this.code.u8(opcode).uleb(local.index);
    this.lines.push(line);
  }
}

/**
 * A module that does the same, but also copies each value that it pushes into a local. In WAVM's IR a local has a
 * stack slot that can be described, and an operand has none. Constants gain code too, so that every statement has some.
 */
export function shadowOperands(module: WasmModule): { bytes: Uint8Array; bodies: ShadowedBody[] } {
  const code = new ByteWriter(2 * module.code.length).uleb(module.bodies.length);
  const bodies = module.bodies.map((body) => new BodyRewriter(module, body).write(code));
  const out = new ByteWriter().copy(module.bytes, 0, PREAMBLE_SIZE);
  for (const { id, header, end } of module.sections) {
    if (id === SECTION.code) out.u8(id).uleb(code.length).bytes(code.view());
    else if (id !== SECTION.custom) out.copy(module.bytes, header, end);
  }
  return { bytes: out.view(), bodies };
}
