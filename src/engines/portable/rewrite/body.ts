import { ByteWriter } from '../../../../writer/bytes.js';
import type { CodeOffset } from '../../../read/offsets.js';
import { OP } from '../../../read/wasm/instructions.js';
import type { Body } from '../../../read/wasm/module.js';
import { IMMEDIATES, SHAPE } from '../../../read/wasm/opcodes.js';
import { OperandStack } from '../../../read/wasm/operand-stack.js';
import type { Demand } from '../../shared/demand.js';
import type { FunctionLayout } from '../../shared/machine/machine.js';
import { Shadows } from '../../shared/shadows.js';
import type { Additions } from './additions.js';
import { Bounds } from './bounds.js';
import { framedBody } from './entry-and-exit.js';
import { foresee } from './foresee.js';
import { type Frames, roundedCount } from './frames.js';
import { catchLandings } from './landings.js';
import { Markers, type Snippets } from './markers.js';
import { Registers } from './registers.js';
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
  /** The local with the end of this call's record. */
  private recordEnd: number | undefined = undefined;
  /** What the next instruction needs before it: an address of its own, a marker, or one that also counts a round. */
  private isPlaceDue = false;
  private isMarkerDue = false;
  private isRoundDue = false;
  /** Where the last call returns to. */
  private returnPoint: CodeOffset = 0;

  constructor(
    private readonly rewriting: Rewriting,
    private readonly body: Body,
  ) {
    const { added, frames, demand } = rewriting;
    const { locals, variables, slots } = demand.of(body);
    this.out = new ByteWriter(3 * (body.end - body.start));
    this.stack = new OperandStack(added.module, body);
    this.shadows = new Shadows(this.stack, this.out, slots, this.stack.instruction.locals, (opcode, local) => {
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
    const bytes = framedBody(this.rewriting.added, this.rewriting.frames, {
      ...{ body, registers, registerCount, instructions: this.out.view(), locals: shadows.locals },
      ...{ recordEnd: this.recordEnd, hasLines: this.markers.hasLines },
    });
    return { bytes, layout: { registerCount, locals, operands } };
  }

  private markPlace(): void {
    const { offset, opcode } = this.stack.instruction;
    const { boundaries, stops } = this.rewriting.demand;
    const doesWork = !STRUCTURE.has(opcode) || (opcode === OP.end && this.stack.nesting === 1);
    if (stops[offset] || offset === this.returnPoint || this.isRoundDue || (this.isMarkerDue && doesWork)) {
      if (this.isRoundDue) this.markers.countRound(this.out, offset);
      else this.markers.mark(this.out, offset);
      this.isRoundDue = false;
      if (doesWork) this.isMarkerDue = false;
    } else if (!this.isMarkerDue && (this.isPlaceDue || boundaries[offset])) {
      // Not while a marker is due, or a statement could start here, just before it.
      this.markers.map(offset);
    }
    this.isPlaceDue = false;
  }

  /** Natively, ignoring a result takes no code, so that `finish` ends on the line that follows. */
  private findReturnPoint(): CodeOffset {
    const { added, demand } = this.rewriting;
    const { nextOffset } = this.stack.instruction;
    const isIgnored =
      added.module.code[nextOffset] === OP.drop && !demand.boundaries[nextOffset] && !demand.stops[nextOffset];
    this.returnPoint = nextOffset + Number(isIgnored);
    return this.returnPoint;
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
    if (reachable && CALLS.has(opcode)) markers.beforeCall(out, offset, this.findReturnPoint());
    // Past any marker, or a stop in the wait would look like another hit of a breakpoint there.
    else if (reachable && WAITS[opcode]) markers.beforeCall(out, offset, nextOffset);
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
    const { instruction, reachable } = this.stack;
    const { opcode, immediate, offset, nextOffset } = instruction;
    const isCall = reachable && CALLS.has(opcode);
    const mayReachHost = isCall && (opcode !== OP.call || immediate < added.module.importCounts.function);
    if ((mayReachHost && hostMayCatch) || opcode === OP.catch || opcode === OP.catchAll || this.landings.has(offset)) {
      this.recordEnd ??= this.shadows.locals.push('i32') - 1;
      this.markers.unwind(this.out, this.recordEnd);
    }
    if (JOINS.has(opcode)) {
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
}
