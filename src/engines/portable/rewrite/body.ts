import { ByteWriter } from '../../../../writer/bytes.js';
import { Cursor } from '../../../read/cursor.js';
import type { CodeOffset } from '../../../read/offsets.js';
import { OP } from '../../../read/wasm/instructions.js';
import type { Body } from '../../../read/wasm/module.js';
import { IMMEDIATES, SHAPE } from '../../../read/wasm/opcodes.js';
import { OperandStack } from '../../../read/wasm/operand-stack.js';
import type { ValueType } from '../../../read/wasm/types.js';
import { EMPTY_BLOCK, TYPE_CODE } from '../../../wasm/assemble.js';
import type { Demand } from '../../shared/demand.js';
import { type FunctionLayout, PLACE } from '../../shared/machine/machine.js';
import { Shadows } from '../../shared/shadows.js';
import type { Additions } from './additions.js';
import { Bounds } from './bounds.js';
import { foresee } from './foresee.js';
import { type Frames, roundedCount } from './frames.js';
import { catchLandings } from './landings.js';
import { Markers, type Snippets } from './markers.js';
import { FROM_BITS_CODE, Registers, TO_BITS_CODE } from './registers.js';
import type { Store } from './stores.js';
import { slicedWait, WAITS } from './waits.js';

/** What the bodies of one module are rewritten with. */
export interface Rewriting {
  added: Additions;
  frames: Frames;
  store: Store;
  snippets: Snippets;
  demand: Demand;
  /** Is filled in. */
  places: Uint8Array;
  /** The new index for a use of one of the module's functions. */
  target(index: number): number;
  foreseesTraps: boolean;
  /** Whether an import may catch an exception that the module's functions let through, as Emscripten's `invoke` do. */
  hostMayCatch: boolean;
}

const REF_FUNC = 0xd2;
const REF_AS_NON_NULL = 0xd4;
const setOf = (...opcodes: number[]): Set<number> => new Set(opcodes);
const CALLS = setOf(OP.call, OP.callIndirect, OP.callRef);
const TAIL_CALLS = setOf(OP.returnCall, OP.returnCallIndirect, OP.returnCallRef);
/** A branch can arrive after these. */
const JOINS = setOf(OP.loop, OP.end, OP.else, OP.catch, OP.catchAll, OP.delegate);
/** These do no work, so a marker that is due can wait for what follows. */
const STRUCTURE = setOf(OP.nop, OP.block, OP.loop, OP.try, OP.end);
const OTHER_TRAPS = setOf(
  ...[OP.unreachable, OP.throw, OP.rethrow, OP.throwRef, REF_AS_NON_NULL, 0x25, 0x26],
  // Divisions, and conversions to integers.
  ...[0x6d, 0x6e, 0x6f, 0x70, 0x7f, 0x80, 0x81, 0x82, 0xa8, 0xa9, 0xaa, 0xab, 0xae, 0xaf, 0xb0, 0xb1],
);

function mayTrap(opcode: number, row: number): boolean {
  if (SHAPE[row] === IMMEDIATES.memory || SHAPE[row] === IMMEDIATES.memoryLane) return true;
  // GC's instructions, and the bulk operations.
  return opcode > 0xff ? opcode < 0xfc0000 || (opcode >= 0xfc0008 && opcode <= 0xfc0011) : OTHER_TRAPS.has(opcode);
}

/** One function, made to act out the imaginary machine. */
export class BodyRewriter {
  private readonly out: ByteWriter;
  private readonly stack: OperandStack;
  private readonly shadows: Shadows;
  private readonly registers: Registers;
  private readonly markers: Markers;
  private readonly bounds?: Bounds;
  private readonly landings: Set<CodeOffset>;
  private readonly firstInstruction: CodeOffset;
  /** The local with the end of this call's record. */
  private recordEnd: number | undefined = undefined;
  /** The nesting of each loop that is open. */
  private readonly loops: number[] = [];
  /** What the next instruction needs before it: an address of its own, a marker, or one that also counts a round. */
  private isPlaceDue = false;
  private isMarkerDue = false;
  private isRoundDue = false;
  private isReturnPoint = false;

  constructor(
    private readonly rewriting: Rewriting,
    private readonly body: Body,
  ) {
    const { added, frames, demand } = rewriting;
    const { locals, variables, slots } = demand.of(body);
    this.out = new ByteWriter(3 * (body.end - body.start));
    this.stack = new OperandStack(added.module, body);
    this.firstInstruction = this.stack.instruction.nextOffset;
    this.shadows = new Shadows(this.stack, this.out, slots, (opcode, local) => {
      this.registers.assign(local);
      this.registers.access(this.out, opcode, local);
    });
    this.registers = new Registers(added, frames, this.shadows.locals);
    for (const local of [...locals].sort((a, b) => a - b))
      if (local < this.shadows.locals.length) this.registers.assign(local, !variables.has(local));
    this.markers = new Markers(rewriting, body);
    if (rewriting.store.kind === 'tail') this.bounds = new Bounds(added, body, this.shadows.locals);
    this.landings = catchLandings(added.module, body);
  }

  rewrite(): { bytes: Uint8Array; layout: FunctionLayout } {
    const { stack, shadows, registers, body } = this;
    const readsStack = this.rewriting.demand.of(body).slots.length > 0;
    const captured: number[] = [];
    this.isPlaceDue = true;
    while (stack.next()) {
      if (stack.reachable) {
        if (readsStack) shadows.capture(stack.instruction.offset, captured);
        if (captured.splice(0).length > 0) this.isPlaceDue = true;
        this.markPlace();
      }
      if (readsStack && shadows.consume(stack.instruction.nextOffset)) this.isPlaceDue = true;
      this.copyInstruction();
      this.afterInstruction();
      this.bounds?.follow(stack);
    }
    const registerCount = roundedCount(registers.count);
    const own = stack.instruction.locals.length;
    const operands = shadows.all.flatMap(({ slot, type, local, fromMarker: from, toMarker }) => {
      const register = registers.ofLocal.get(local);
      return register === undefined ? [] : { slot, type, register, from, to: Math.min(toMarker, body.end) };
    });
    const locals = new Map([...registers.ofLocal].filter(([local]) => local < own));
    return { bytes: this.framed(registerCount), layout: { registerCount, locals, operands } };
  }

  private markPlace(): void {
    const { offset, opcode } = this.stack.instruction;
    const { boundaries, stops } = this.rewriting.demand;
    const doesWork = !STRUCTURE.has(opcode) || (opcode === OP.end && this.stack.nesting === 1);
    if (stops[offset] || this.isReturnPoint || this.isRoundDue || (this.isMarkerDue && doesWork)) {
      if (this.isRoundDue) this.markers.countRound(this.out, offset);
      else this.markers.mark(this.out, offset, this.loops.length > 0);
      this.isRoundDue = this.isReturnPoint = false;
      if (doesWork) this.isMarkerDue = false;
    } else if (this.isPlaceDue || boundaries[offset]) this.markers.map(offset);
    this.isPlaceDue = false;
  }

  private copyInstruction(): void {
    const { out, stack, markers } = this;
    const { added, store, target, foreseesTraps } = this.rewriting;
    const { instruction, reachable, nesting } = stack;
    const { opcode, row, immediate, offset, nextOffset } = instruction;
    if (opcode >= OP.localGet && opcode <= OP.localTee) {
      this.registers.access(out, opcode, immediate);
      return;
    }
    if (reachable && CALLS.has(opcode)) markers.beforeCall(out, offset, nextOffset);
    else if (reachable && TAIL_CALLS.has(opcode)) added.assemble(out, 'call $leave');
    else if (reachable && mayTrap(opcode, row)) markers.beforeTrap(out, offset);
    // See `narrow-table.ts`.
    const isIndirect = opcode === OP.callIndirect || opcode === OP.returnCallIndirect;
    if (isIndirect && stack.types[stack.depth - 1] === 'i64' && !added.module.tables[instruction.second]?.is64)
      added.assemble(out, 'i32.wrap_i64');
    if (reachable && foreseesTraps && foresee(out, stack, added)) return;
    if (reachable && this.bounds?.write(out, stack)) return;

    if (opcode === OP.call || opcode === OP.returnCall || opcode === REF_FUNC) out.u8(opcode).uleb(target(immediate));
    // The body is in a block, after which the function is left.
    else if (opcode === OP.return) out.u8(OP.br).uleb(nesting - 1);
    else if (WAITS[opcode]) out.u8(OP.call).uleb(slicedWait(added, store, instruction));
    else if ((opcode === OP.memorySize || opcode === OP.memoryGrow) && store.kind === 'tail' && immediate === 0)
      added.assemble(out, opcode === OP.memorySize ? 'call $memory.size' : 'call $memory.grow');
    else out.copy(added.module.code, offset, nextOffset);
  }

  private afterInstruction(): void {
    const { added, demand, hostMayCatch } = this.rewriting;
    const { instruction, reachable, nesting } = this.stack;
    const { opcode, immediate, offset, nextOffset } = instruction;
    if (opcode === OP.loop) this.loops.push(nesting + 1);
    else if (opcode === OP.end && this.loops.at(-1) === nesting) this.loops.pop();

    const isCall = reachable && CALLS.has(opcode);
    const mayReachHost = isCall && (opcode !== OP.call || immediate < added.module.importCounts.function);
    if ((mayReachHost && hostMayCatch) || opcode === OP.catch || opcode === OP.catchAll || this.landings.has(offset)) {
      this.recordEnd ??= this.shadows.locals.push('i32') - 1;
      this.markers.unwind(this.out, this.recordEnd);
    }
    if (isCall) this.isReturnPoint = true;
    else if (JOINS.has(opcode)) {
      this.markers.forget();
      this.isPlaceDue = true;
      // Without lines, nothing needs a stop here.
      this.isMarkerDue = this.markers.hasLines;
      this.isRoundDue = reachable && opcode === OP.loop;
    } else if (opcode === OP.localSet || opcode === OP.localTee)
      this.isPlaceDue ||= this.registers.ofLocal.has(immediate);
    else if (opcode === OP.globalSet) this.isPlaceDue ||= demand.globals.has(immediate);
    // Damaged DWARF can point into the middle of an instruction.
    for (let inside = offset + 1; inside < nextOffset; inside++) {
      this.isPlaceDue ||= demand.boundaries[inside] > 0;
      this.isMarkerDue ||= demand.stops[inside] > 0;
    }
  }

  /** The whole body: the locals, the entry, a block of the instructions, and the exit. */
  private framed(registerCount: number): Uint8Array {
    const { body, registers } = this;
    const { added, frames, snippets, places } = this.rewriting;
    const { module } = added;
    const { params, results } = module.signature(body.index);
    const addedLocals = this.shadows.locals.slice(this.stack.instruction.locals.length);
    const original = new Cursor(module.code, 'code section', body.start, this.firstInstruction);
    const out = new ByteWriter(this.out.length + 256).uleb(original.uleb() + addedLocals.length);
    out.copy(original.bytes, original.pos, original.end);
    for (const type of addedLocals) out.u8(1).u8(TYPE_CODE[type]);

    out.u8(OP.i32Const).sleb(body.index - module.importCounts.function + 1);
    out.u8(OP.call).uleb(frames.enter(registerCount));
    if (this.recordEnd !== undefined) out.bytes(snippets.top).u8(OP.localSet).uleb(this.recordEnd);
    for (const [local, register] of registers.ofLocal)
      if (local < params.length) registers.store(out.u8(OP.localGet).uleb(local), local, register);
    out.bytes(snippets.ifArmed).u8(OP.i32Const).u8(0).bytes(snippets.mark).u8(OP.end);
    places[body.start] = PLACE.marker;

    // A function whose result goes through memory leaves the address, as on i386.
    const mayReturnInMemory = results.length === 0 && params[0] === 'i32' && this.markers.hasLines;
    if (mayReturnInMemory) out.u8(OP.localGet).u8(0);
    this.openBlock(out, params, results);
    out.bytes(this.out.view());
    const kept = mayReturnInMemory ? 'i32' : results.length === 1 && results[0] in TO_BITS_CODE && results[0];
    if (kept) out.bytes(TO_BITS_CODE[kept]).bytes(snippets.setResult);
    out.u8(OP.call).uleb(frames.leave(registerCount));
    if (kept && !mayReturnInMemory) out.bytes(snippets.getResult).bytes(FROM_BITS_CODE[kept]);
    return out.u8(OP.end).view();
  }

  private openBlock(out: ByteWriter, params: ValueType[], results: ValueType[]): void {
    const simple = results.length === 0 ? EMPTY_BLOCK : results.length === 1 && TYPE_CODE[results[0]];
    if (simple) {
      out.u8(OP.block).u8(simple);
      return;
    }
    // Only the function's own type is sure to have these results.
    for (let local = 0; local < params.length; local++) out.u8(OP.localGet).uleb(local);
    out.u8(OP.block).sleb(this.rewriting.added.module.functionTypes[this.body.index]);
    out.bytes(params.map(() => OP.drop));
  }
}
