import { InstructionReader } from './instructions.js';
import type { Body, Limits, WasmModule } from './module.js';
import { OP, OPERAND_COUNT, RESULT, RESULT_COUNT, RESULT_TYPES } from './opcodes.js';
import type { FunctionType, ValueType } from './types.js';

type Signature = Pick<FunctionType, 'params' | 'results'>;

interface Block {
  opcode: number;
  type: Signature;
  base: number;
  /** Whether control reaches the block's start. */
  entered: boolean;
  /** Whether a branch or an earlier arm reaches its end. */
  exited: boolean;
}

const NO_TYPES: ValueType[] = [];
const NO_VALUES: Signature = { params: NO_TYPES, results: NO_TYPES };
const ONE_RESULT = Object.fromEntries(RESULT_TYPES.map((type) => [type, { params: NO_TYPES, results: [type] }]));
/** Far above what engines accept; a few bytes of calls could otherwise ask for gigabytes. */
const MAX_DEPTH = 1_000_000;

function addressType(limits: Limits | undefined): ValueType {
  return limits?.is64 ? 'i64' : 'i32';
}

/**
 * Walks a body. After each `next()`, the fields describe the operand stack *before* `instruction`. Slots count from
 * the function's bottom, as `DW_OP_WASM_location` counts them. It expects valid code and does not validate.
 */
export class OperandStack {
  readonly instruction: InstructionReader;
  depth: number = 0;
  /** The first `depth` are the slots' types. */
  readonly types: ValueType[] = [];
  /** The depth below the innermost block's own operands. */
  base: number = 0;
  /** Whether any path leads here. Where none does, the depth and the types mean little. */
  reachable: boolean = true;
  /**
   * The slots that the instruction takes; those below stay as they are. A block takes its parameters. `end`, `else`,
   * `catch` and whatever never falls through (`br`, `return`, `throw`) take every slot down to `base`.
   */
  pops: number = 0;
  private readonly blocks: Block[];
  private started = false;

  constructor(
    private readonly module: WasmModule,
    body: Body,
  ) {
    this.instruction = new InstructionReader(module, body);
    const type = { params: NO_TYPES, results: module.signature(body.index).results };
    this.blocks = [{ opcode: OP.block, type, base: 0, entered: true, exited: false }];
  }

  /** How many blocks enclose the instruction, the function's own included. */
  get nesting(): number {
    return this.blocks.length;
  }

  /** Applies the current instruction and decodes the next; false at the body's end. */
  next(): boolean {
    if (this.started) this.apply();
    this.started = this.instruction.next();
    if (!this.started) return false;
    const fixed = OPERAND_COUNT[this.instruction.row];
    this.pops = Math.min(fixed >= 0 ? fixed : this.operandCount(), this.depth - this.base);
    return true;
  }

  private operandCount(): number {
    const { opcode, immediate, second } = this.instruction;
    switch (opcode) {
      case OP.localGet:
      case OP.globalGet:
      case OP.memorySize:
      case OP.tableSize:
        return 0;
      case OP.localTee:
      case OP.brIf:
      case OP.memoryGrow:
      case OP.brOnNull:
      case OP.brOnNonNull:
      case OP.brOnCast:
      case OP.brOnCastFail:
      case OP.structGet:
        return 1;
      case OP.call:
        return this.module.signature(immediate).params.length;
      case OP.block:
      case OP.loop:
      case OP.try:
      case OP.tryTable:
        return this.blockType().params.length;
      case OP.if:
        return this.blockType().params.length + 1;
      case OP.callIndirect:
      case OP.callRef:
        return this.module.functionTypeAt(immediate).params.length + 1;
      case OP.select:
      case OP.selectTyped:
        return 3;
      case OP.tableGrow:
      case OP.arrayGet:
        return 2;
      case OP.structNew:
        return this.fields().length;
      case OP.arrayNewFixed:
        return second;
      default:
        return this.depth - this.base;
    }
  }

  private apply(): void {
    const { row, opcode, immediate, locals } = this.instruction;
    this.depth -= this.pops;
    if (OPERAND_COUNT[row] >= 0) {
      for (let left = RESULT_COUNT[row]; left > 0; left--) this.push(RESULT_TYPES[RESULT[row]]);
    } else if (opcode === OP.localGet || opcode === OP.localTee) {
      this.push(locals[immediate] ?? this.instruction.fail(`there is no local ${immediate}`));
    } else if (opcode === OP.call) {
      this.pushAll(this.module.signature(immediate).results);
    } else if (opcode === OP.callIndirect || opcode === OP.callRef) {
      this.pushAll(this.module.functionTypeAt(immediate).results);
    } else {
      const result = this.singleResult();
      if (result) this.push(result);
      else this.applyControl();
    }
  }

  private singleResult(): ValueType | undefined {
    const { opcode, immediate, second, resultType } = this.instruction;
    switch (opcode) {
      case OP.globalGet:
        return this.module.globals[immediate]?.type ?? this.instruction.fail(`there is no global ${immediate}`);
      case OP.select:
        return this.types[this.depth] ?? 'i32';
      case OP.selectTyped:
        return resultType ?? 'i32';
      case OP.memorySize:
      case OP.memoryGrow:
        return addressType(this.module.memories[immediate]);
      case OP.tableSize:
      case OP.tableGrow:
        return addressType(this.module.tables[immediate]);
      case OP.structNew:
      case OP.arrayNewFixed:
        return 'ref';
      case OP.structGet:
        return this.fields()[second] ?? this.instruction.fail(`type ${immediate} has no field ${second}`);
      case OP.arrayGet:
        return this.fields()[0];
      default:
        return undefined;
    }
  }

  private applyControl(): void {
    const { opcode, immediate, labels, labelCount } = this.instruction;
    if (opcode === OP.brTable || opcode === OP.tryTable) for (let i = 0; i < labelCount; i++) this.branch(labels[i]);
    switch (opcode) {
      case OP.block:
      case OP.loop:
      case OP.if:
      case OP.try:
      case OP.tryTable:
        this.enter();
        break;
      case OP.end:
      case OP.delegate:
        this.leave();
        break;
      case OP.else:
        this.startArm(this.block(0).type.params);
        break;
      case OP.catch:
        this.startArm(this.module.functionTypeAt(this.module.tags[immediate]).params);
        break;
      case OP.catchAll:
        this.startArm(NO_TYPES);
        break;
      case OP.brIf:
      case OP.brOnNonNull:
        this.branch(immediate);
        break;
      case OP.brOnNull:
      case OP.brOnCast:
      case OP.brOnCastFail:
        this.branch(immediate);
        this.push('ref');
        break;
      default:
        if (opcode === OP.br) this.branch(immediate);
        this.reachable = false;
    }
  }

  private enter(): void {
    const type = this.blockType();
    this.base = this.depth;
    this.blocks.push({
      opcode: this.instruction.opcode,
      type,
      base: this.base,
      entered: this.reachable,
      exited: false,
    });
    this.pushAll(type.params);
  }

  private startArm(params: ValueType[]): void {
    const block = this.block(0);
    block.opcode = this.instruction.opcode;
    block.exited ||= this.reachable;
    this.reachable = block.entered;
    this.pushAll(params);
  }

  private leave(): void {
    const block = this.block(0);
    this.blocks.pop();
    this.reachable ||= block.exited || (block.opcode === OP.if && block.entered);
    this.base = this.blocks.length > 0 ? this.block(0).base : 0;
    this.pushAll(block.type.results);
  }

  private branch(label: number): void {
    const block = this.block(label);
    if (this.reachable && block.opcode !== OP.loop) block.exited = true;
  }

  private block(label: number): Block {
    return this.blocks[this.blocks.length - 1 - label] ?? this.instruction.fail(`there is no block for label ${label}`);
  }

  private blockType(): Signature {
    const { immediate, resultType } = this.instruction;
    if (immediate >= 0) return this.module.functionTypeAt(immediate);
    return resultType ? ONE_RESULT[resultType] : NO_VALUES;
  }

  private fields(): ValueType[] {
    const type = this.module.types[this.instruction.immediate];
    if (type && 'fields' in type) return type.fields;
    return this.instruction.fail(`type ${this.instruction.immediate} is not a struct or an array`);
  }

  private push(type: ValueType): void {
    this.types[this.depth++] = type;
  }

  private pushAll(types: ValueType[]): void {
    if (this.depth + types.length > MAX_DEPTH) this.instruction.fail(`the operand stack is deeper than ${MAX_DEPTH}`);
    for (let i = 0; i < types.length; i++) this.push(types[i]);
  }
}
