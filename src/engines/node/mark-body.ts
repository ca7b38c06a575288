import type { ByteWriter } from '../../../writer/bytes.js';
import { Cursor } from '../../read/cursor.js';
import type { CodeOffset } from '../../read/offsets.js';
import { OP } from '../../read/wasm/instructions.js';
import type { Body, WasmModule } from '../../read/wasm/module.js';
import { OperandStack } from '../../read/wasm/operand-stack.js';
import type { ValueType } from '../../read/wasm/types.js';
import type { Demand } from '../shared/demand.js';
import { needsNarrowTable } from '../shared/javascript/narrow-table.js';
import { type NumberType, Shadows } from '../shared/shadows.js';
import { LocalStores } from './local-stores.js';
import { IS_JOIN, mergeLocals, namesLocal } from './merged-locals.js';
import { MARKER_TAG } from './processor.js';

const TYPE_CODE: Record<NumberType, number> = { i32: 0x7f, i64: 0x7e, f32: 0x7d, f64: 0x7c, v128: 0x7b };
const I32_WRAP_I64 = 0xa7;

/** Where bodies are written, one after another. */
export interface Room {
  head: ByteWriter;
  instructions: ByteWriter;
}

/** Writes one body's new instructions. The public fields become those of a `MarkedBody`. */
export class BodyMarker {
  entryMarker = 0;
  returnsFloatAsC = true;
  readonly markers: CodeOffset[] = [];
  readonly writes: number[] = [];
  readonly loopHeads: number[] = [];
  readonly newStarts: number[] = [];
  readonly oldStarts: CodeOffset[] = [];
  readonly kept: number[];
  readonly newIndices: Int32Array | undefined;
  readonly shadows: Shadows;
  private readonly stores: LocalStores;

  constructor(
    module: WasmModule,
    private readonly body: Body,
    demand: Demand | undefined,
    { head, instructions: out }: Room,
  ) {
    const stack = new OperandStack(module, body);
    const { locals, nextOffset: firstInstruction } = stack.instruction;
    head.length = out.length = 0;
    this.kept = [...(demand?.of(body).locals ?? [])].filter((local) => locals[local] && locals[local] !== 'ref');
    const merged = mergeLocals(module, body, this.kept);
    this.newIndices = merged?.indices;
    this.shadows = new Shadows(stack, out, demand?.of(body).slots ?? [], merged?.types ?? locals);
    this.stores = new LocalStores(module, this.shadows.locals, out);
    this.rewrite(module, stack, out, demand);

    const declared = merged ? undefined : new Cursor(module.code, 'code section', body.start, firstInstruction);
    const firstAdded = merged ? module.signature(body.index).params.length : locals.length;
    writeDeclarations(head, declared, this.shadows.locals.slice(firstAdded));
  }

  /** Liftoff returns in `xmm1`. But a value that it loads while all registers are free passes through `xmm0`. */
  private returnFloatAsC({ instruction, nesting, depth }: OperandStack, out: ByteWriter): void {
    const { opcode, immediate, labels, labelCount } = instruction;
    const returns = opcode === OP.return || (opcode === OP.end && nesting === 1);
    if (returns && depth === 1) {
      const local = this.shadows.local(0);
      out.u8(OP.localSet).uleb(local);
      this.stores.all();
      out.u8(OP.localGet).uleb(local);
      return;
    }
    const targets = opcode === OP.brTable || opcode === OP.tryTable ? labels.slice(0, labelCount) : [];
    if (opcode === OP.br || opcode === OP.brIf) targets.push(immediate);
    if (returns || targets.includes(nesting - 1)) this.returnsFloatAsC = false;
  }

  private rewrite(module: WasmModule, stack: OperandStack, out: ByteWriter, demand: Demand | undefined): void {
    const { instruction } = stack;
    const { markers, shadows } = this;
    const kept = new Set(this.kept);
    const readsStack = demand !== undefined && demand.of(this.body).slots.length > 0;
    const returnsFloat = /^(f32|f64|v128)$/.test(module.signature(this.body.index).results.join());
    const narrowsTable = needsNarrowTable(module);
    const unstored: number[] = [];
    let [due, shift] = [true, Number.NaN];
    if (kept.size > 0) this.stores.all();

    while (stack.next()) {
      const { offset, nextOffset, opcode, immediate } = instruction;
      if (stack.reachable) {
        if (readsStack) shadows.capture(markers.length, unstored);
        // The loop would store the locals itself, between its marker and its head.
        const startsLoop = opcode === OP.loop && stack.depth === 0 && demand !== undefined;
        if (startsLoop) {
          this.loopHeads.push(markers.length);
          this.stores.all();
        } else if (unstored.length > 0) this.stores.only(unstored);
        if (startsLoop || unstored.length > 0 || due || demand?.boundaries[offset]) {
          if (markers.length === 0) this.entryMarker = out.length + 1;
          writeMarker(out, markers.length);
          markers.push(offset);
          unstored.length = 0;
        }
        due = false;
      }
      if (readsStack && shadows.consume(markers.length)) due = true;
      if (returnsFloat && stack.reachable) this.returnFloatAsC(stack, out);
      if (narrowsTable && (opcode === OP.callIndirect || opcode === OP.returnCallIndirect)) out.u8(I32_WRAP_I64);

      if (out.length - offset !== shift) {
        shift = out.length - offset;
        this.newStarts.push(out.length);
        this.oldStarts.push(offset);
      }
      if (this.newIndices && namesLocal(opcode))
        writePadded(out.u8(opcode), this.newIndices[immediate], nextOffset - offset - 1);
      else out.copy(module.code, offset, nextOffset);

      if (!demand) continue;
      if ((opcode === OP.localSet || opcode === OP.localTee) && stack.reachable && kept.has(immediate)) {
        unstored.push(this.newIndices?.[immediate] ?? immediate);
        this.writes.push(markers.length, immediate);
      } else if (opcode === OP.globalSet ? demand.globals.has(immediate) : opcode < IS_JOIN.length && IS_JOIN[opcode])
        due = true;
      // Damaged DWARF can point into the middle of an instruction.
      for (let inside = offset + 1; inside < nextOffset; inside++) if (demand.boundaries[inside]) due = true;
    }
  }
}

/** The constant is a signed LEB128 number of 8 bytes, whose last four have only bits of the tag. */
function writeMarker(out: ByteWriter, number: number): void {
  out.u8(OP.i64Const);
  for (let shift = 0; shift < 28; shift += 7) out.u8((number >> shift) | 0x80);
  out.sleb(MARKER_TAG << 4).u8(OP.drop);
}

/** An unsigned LEB128 number of exactly `size` bytes. */
function writePadded(out: ByteWriter, number: number, size: number): void {
  for (; size > 1; size--, number >>= 7) out.u8(number | 0x80);
  out.u8(number);
}

function writeDeclarations(out: ByteWriter, original: Cursor | undefined, added: ValueType[]): void {
  out.uleb((original?.uleb() ?? 0) + added.length);
  if (original) out.copy(original.bytes, original.pos, original.end);
  for (const type of added) out.u8(1).u8(TYPE_CODE[type as NumberType]);
}
