import { hex } from '../../read/errors.js';
import { type InstructionReader, OP } from '../../read/wasm/instructions.js';
import type { Body, WasmModule } from '../../read/wasm/module.js';
import { OperandStack } from '../../read/wasm/operand-stack.js';
import type { ValueType } from '../../read/wasm/types.js';
import type { CFunction, GeneratedC } from './generated-c.js';
import { Names, type Operators } from './operators.js';
import { SlotTypes } from './slot-types.js';
import { BEFORE_LOOP, Mismatch, Statements } from './statements.js';

export type NumericType = Exclude<ValueType, 'ref'>;
/** What a C variable stands for. */
export type Holder = { local: number } | { stack: number; type: NumericType };

/** A C function, and how it corresponds to its Wasm body. */
export interface Translation {
  source: GeneratedC;
  definition: CFunction;
  body: Body;
  /** The Wasm offset of each line from the function's first. Declarations have the body's start. */
  offsets: Uint32Array;
  variables: Map<string, Holder>;
  slotTypes: SlotTypes;
  /** Several paths meet in the C epilogue, so that what holds at the final `end` need not hold there. */
  sharesExit: boolean;
}

/** What is known of the whole module while its bodies are matched. */
export interface ModuleNames {
  module: WasmModule;
  functions: Names;
  operators: Operators;
}

interface Block {
  opcode: number;
  /** The braces that are open inside it, and after it. */
  innerDepth: number;
  outerDepth: number;
  /** The name that branches to it use, and the line where they must arrive. */
  label?: string;
  target?: number;
}

export const DECLARATION = /^(?:u32|u64|f32|f64|v128|wasm_rt_\w+ref_t) /;
const SLOT = /\b(?:var|w2c)_([ijfdo])(\d+)(?:_\d+)?\b/g;
const ASSIGNED_SLOT = /^(?:var|w2c)_[ijfdo](\d+)\w* /;
const SLOT_TYPES: Record<string, NumericType> = { i: 'i32', j: 'i64', f: 'f32', d: 'f64', o: 'v128' };
const GOTO = /goto (\w+);/;
const CALLEE = /(\w+)\)?\(instance\b/;
/** A `try` is an `if (!wasm_rt_try(...))` inside a block of its own. */
const TRY_BRACES = 2;
const SAVE_FOR_RETHROW_LINES = 4;
const ARM_ENDS: number[] = [OP.end, OP.else, OP.catch, OP.catchAll, OP.delegate];
/** These write nothing for a segment that cannot be dropped. */
const SEGMENT_DROPS = new Map([
  [0xfc0009, 'instance->data_segment_dropped_'],
  [0xfc000d, 'instance->elem_segment_dropped_'],
]);

/** Walks a body and its C in step. wasm2c writes the instructions in order, nearly all of them as one line each. */
export class BodyMatcher {
  private readonly stack: OperandStack;
  private readonly instruction: InstructionReader;
  private readonly statements: Statements;
  private readonly locals = new Names();
  private readonly variables = new Map<string, Holder>();
  private readonly slotTypes = new SlotTypes();
  private readonly blocks: Block[] = [];
  /** wasm2c writes nothing after a branch until the arm ends. This is that arm's nesting. */
  private deadFrom = Number.POSITIVE_INFINITY;
  private sharesExit = false;

  constructor(
    private readonly names: ModuleNames,
    private readonly body: Body,
    { source, definition }: { source: GeneratedC; definition: CFunction },
  ) {
    this.stack = new OperandStack(names.module, body);
    this.instruction = this.stack.instruction;
    this.statements = new Statements(source, definition);
  }

  match(): Translation {
    const { statements, body, variables, slotTypes } = this;
    try {
      this.matchDeclarations();
      this.open(OP.block, 0);
      while (this.stack.next()) this.matchInstruction();
      this.matchEpilogue();
    } catch (error) {
      const place = `${this.names.module.functionName(body.index)}, at code offset ${hex(statements.owner)}`;
      throw error instanceof Mismatch
        ? new Mismatch(`${error.message}, which is not the instruction in ${place}`)
        : error;
    }
    for (const [local, name] of this.locals) {
      if (this.instruction.locals[local] !== 'ref') variables.set(name, { local });
    }
    const { source, definition, offsets } = statements;
    return { source, definition, body, offsets, variables, slotTypes, sharesExit: this.sharesExit };
  }

  private matchDeclarations(): void {
    const { statements } = this;
    const { source, definition } = statements;
    const parameterCount = this.names.module.signature(this.body.index).params.length;
    statements.owner = this.body.start;
    if (definition.kind === 'guest') {
      const parameters = source.parameters(definition);
      if (parameters.length !== parameterCount) statements.fail(definition.firstLine);
      for (const [index, name] of parameters.entries()) this.locals.set(index, name);
      statements.takeThrough(/^FUNC_PROLOGUE;/);
    } else {
      statements.takeThrough(/instance = \*instance_ptr;/);
      if (parameterCount > 0) statements.takeThrough(/^}/);
    }
    for (let continues = false; continues || DECLARATION.test(statements.text); ) {
      const text = statements.take();
      continues = text.endsWith(',');
      for (const [name, letter, slot] of text.matchAll(SLOT)) {
        this.variables.set(name, { stack: Number(slot), type: SLOT_TYPES[letter] });
      }
    }
  }

  private matchEpilogue(): void {
    const { statements } = this;
    const isEpilogue = /^(FUNC_EPILOGUE;|next->fn = NULL;|{$)/.test(statements.text);
    if (!isEpilogue || this.blocks.length > 0) statements.fail();
    statements.finish();
  }

  private matchInstruction(): void {
    const { opcode, offset } = this.instruction;
    this.slotTypes.record(this.stack);
    if (this.stack.nesting >= this.deadFrom) {
      if (this.stack.nesting > this.deadFrom || !ARM_ENDS.includes(opcode)) return;
      this.deadFrom = Number.POSITIVE_INFINITY;
    }
    this.statements.owner = offset;
    if (!this.matchStructure() && !this.matchTransfer()) this.matchPlain();
  }

  private matchStructure(): boolean {
    const { statements } = this;
    const { opcode, labelCount } = this.instruction;
    if (opcode === OP.block) this.open(opcode, 0);
    else if (opcode === OP.loop) {
      statements.takeIf(BEFORE_LOOP);
      statements.takeLabels();
      this.open(opcode, 0).target = statements.line;
    } else if (opcode === OP.if) {
      statements.expect('if (');
      this.open(opcode, 1);
    } else if (opcode === OP.else) statements.takeIf('} else {');
    else if (opcode === OP.try || opcode === OP.tryTable) {
      const catches = statements.source.text(statements.line + 1).startsWith('WASM_RT_UNWIND_TARGET');
      if (statements.text === '{' && catches) statements.takeThrough(/^wasm_rt_set_unwind_target\(&/);
      this.open(opcode, opcode === OP.tryTable && labelCount > 0 ? TRY_BRACES : 0);
    } else if (opcode === OP.catch || opcode === OP.catchAll) this.matchCatch();
    else if (opcode === OP.end || opcode === OP.delegate) this.close();
    else return false;
    return true;
  }

  private open(opcode: number, braces: number): Block {
    const { depth } = this.statements;
    const block = { opcode, innerDepth: depth, outerDepth: depth - braces };
    this.blocks.push(block);
    return block;
  }

  private close(): void {
    const { statements } = this;
    const { opcode, innerDepth, outerDepth, label, target } = this.blocks.pop() ?? statements.fail();
    if (opcode === OP.if) statements.expect('}');
    statements.closeTo(this.instruction.opcode === OP.delegate ? innerDepth - TRY_BRACES : outerDepth);
    if (!label || opcode === OP.tryTable) return;
    if (opcode !== OP.loop) statements.takeLabels();
    const marked = statements.labels.get(label);
    if (marked !== (target ?? statements.line)) statements.fail(marked);
  }

  private matchCatch(): void {
    const { statements, instruction } = this;
    const block = this.block(0);
    const isFirst = block.outerDepth === block.innerDepth;
    block.outerDepth = block.innerDepth - TRY_BRACES;
    if (isFirst) {
      statements.takeThrough(/^} else {/);
      statements.expect('wasm_rt_set_unwind_target(');
      if (statements.takeIf('/* save exception')) for (let i = 0; i < SAVE_FOR_RETHROW_LINES; i++) statements.take();
    } else statements.dropElse();
    if (instruction.opcode === OP.catchAll) return;
    statements.expect('if (wasm_rt_exception_tag() ==');
    const { module } = this.names;
    if (module.functionTypeAt(module.tags[instruction.immediate]).params.length > 0) statements.takeGroup();
  }

  private matchTransfer(): boolean {
    const { statements } = this;
    const { opcode, immediate, labels, labelCount } = this.instruction;
    if (opcode === OP.brIf || opcode === OP.br) {
      if (statements.text.startsWith('if (') !== (opcode === OP.brIf)) statements.fail();
      this.matchGoto(immediate);
    } else if (opcode === OP.return) this.matchGoto(this.blocks.length - 1);
    else if (opcode === OP.brTable) {
      statements.expect('switch (');
      for (let i = 0; i < labelCount; i++) this.matchGoto(labels[i]);
      statements.expect('}');
    } else if (opcode === OP.unreachable) statements.expect('UNREACHABLE;');
    else if (opcode === OP.returnCall || opcode === OP.returnCallIndirect) {
      statements.takeThrough(/^(goto \w+|return);/);
      this.sharesExit = true;
    } else if (opcode === OP.throw || opcode === OP.throwRef || opcode === OP.rethrow) {
      statements.takeThrough(/^(wasm_rt_throw\(\)|goto \w+_catch);/);
      if (!this.throwEndsArm()) return true;
    } else return false;
    if (opcode !== OP.brIf) this.deadFrom = this.stack.nesting;
    return true;
  }

  /** wasm2c goes on writing after a `rethrow`, and in the versions with `Z_` names after a `throw` too. */
  private throwEndsArm(): boolean {
    return this.instruction.opcode !== OP.rethrow && !this.statements.definition.instanceType?.startsWith('Z_');
  }

  private matchGoto(label: number): void {
    const { statements } = this;
    const { line } = statements;
    const block = this.block(label);
    if (statements.text.includes('wasm_rt_set_unwind_target(')) statements.take();
    const name = GOTO.exec(statements.take())?.[1] ?? statements.fail(line);
    block.label ??= name;
    if (block.label !== name) statements.fail(line);
    if (block === this.blocks[0] && this.instruction.nextOffset !== this.body.end - 1) this.sharesExit = true;
  }

  private block(label: number): Block {
    return this.blocks[this.blocks.length - 1 - label] ?? this.statements.fail();
  }

  private matchPlain(): void {
    const { statements, instruction, stack } = this;
    const { opcode } = instruction;
    if (opcode === OP.nop || opcode === OP.drop) return;
    const segmentDrop = SEGMENT_DROPS.get(opcode);
    if (segmentDrop) {
      statements.takeIf(segmentDrop);
      return;
    }
    const { line } = statements;
    const text = statements.takeGroup();
    const setsLocal = opcode === OP.localSet || opcode === OP.localTee;
    const result = setsLocal || !stack.reachable ? undefined : ASSIGNED_SLOT.exec(text)?.[1];
    if ((result && Number(result) !== stack.depth - stack.pops) || !this.agree(text)) statements.fail(line);
  }

  private agree(text: string): boolean {
    const { opcode, immediate } = this.instruction;
    switch (opcode) {
      case OP.localGet:
        return this.locals.agree(immediate, /= (\w+);/.exec(text)?.[1]);
      case OP.localSet:
      case OP.localTee:
        return this.locals.agree(immediate, /^(\w+) = \w+;/.exec(text)?.[1]);
      case OP.call:
        return this.names.functions.agree(immediate, CALLEE.exec(text)?.[1]);
      case OP.callIndirect:
        return text.includes('CALL_INDIRECT(');
      default:
        return this.names.operators.agree(this.instruction, text);
    }
  }
}
