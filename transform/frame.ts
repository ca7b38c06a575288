import type { Place } from '../src/map/place.js';
import { type CodeOffset, END, type NativeOffset } from '../src/read/offsets.js';
import { VALUE_SIZE } from '../src/read/wasm/types.js';
import type { Inputs } from './expression/arithmetic.js';
import type { Piece, Slot, WasmExpression } from './expression/parse.js';
import type { Job } from './job.js';
import type { Activation } from './machine/code-layout.js';
import { NOWHERE, type Timeline } from './machine/timeline.js';
import type { Values } from './machine/values.js';
import type { Addressing } from './pointers/addressing.js';
import type { LossReason } from './report.js';
import type { SourceFunction } from './source/function.js';

/**
 * One activation, where the source's view of a function meets the map's. As `Inputs`, it answers for the expression
 * that was last bound and the native offset that was last sought.
 */
export class Frame implements Inputs {
  memory: Place | undefined;
  readonly frameBase: Piece | undefined;
  readonly addressing: Addressing;
  private count = 0;
  private hasPopped = false;
  private readonly slots: Slot[] = [];
  private readonly timelines: Timeline[] = [];
  private readonly sizes: number[] = [];
  private readonly places: (Place | undefined)[] = [];
  /** Up to where the slots of the bound expression keep their values. */
  private readonly limits: CodeOffset[] = [];
  private memoryTimeline: Timeline | undefined;

  constructor(
    readonly activation: Activation,
    readonly source: SourceFunction,
    readonly values: Values,
    private readonly job: Job,
  ) {
    this.frameBase = source.frameBase;
    this.addressing = job.addressing;
    this.memory = undefined;
    this.memoryTimeline = undefined;
  }

  /** Gets ready for an expression that the module gives over `[from, to)`. */
  bind(expression: WasmExpression, from: CodeOffset, to: CodeOffset, needsMemory: boolean): void {
    this.count = 0;
    this.hasPopped = false;
    for (const piece of expression.pieces) {
      for (const slot of piece.slots) this.add(slot, piece, from, to);
      needsMemory ||= piece.kind === 'memory' || piece.readsMemory;
    }
    if (expression.usesFrameBase && this.frameBase) {
      for (const slot of this.frameBase.slots) this.add(slot, this.frameBase, from, to);
      needsMemory ||= this.frameBase.readsMemory;
    }
    this.memory = undefined;
    this.memoryTimeline = needsMemory ? this.values.memory : undefined;
  }

  /** Forgets the slots that are gone at `from`, and returns where the next one goes. */
  dropPopped(from: CodeOffset): CodeOffset {
    let next = END;
    for (let i = 0; i < this.count; i++) {
      if (this.limits[i] > from) next = Math.min(next, this.limits[i]);
      else {
        this.timelines[i] = NOWHERE;
        this.hasPopped = true;
      }
    }
    return next;
  }

  /** Looks the inputs up at a native offset, and returns how far they stay where they are. */
  seek(offset: NativeOffset): NativeOffset {
    let until = END;
    for (let i = 0; i < this.count; i++) {
      const timeline = this.timelines[i];
      this.places[i] = timeline.at(offset);
      until = Math.min(until, timeline.until);
    }
    if (!this.memoryTimeline) return until;
    this.memory = this.memoryTimeline.at(offset);
    return Math.min(until, this.memoryTimeline.until);
  }

  /** Tells a slot that we withheld from one that the map lacks. */
  explain(reason: LossReason): LossReason {
    if (!this.hasPopped || (reason !== 'local-not-mapped' && reason !== 'stack-not-mapped')) return reason;
    if (this.source.isStale) return 'stale-locals';
    if (reason === 'stack-not-mapped') return 'stack-slot-popped';
    return this.source.frameEnd < END ? 'overwritten-local' : reason;
  }

  place(slot: Slot): Place | undefined {
    return this.places[this.slots.indexOf(slot)];
  }

  size(slot: Slot): number {
    return this.sizes[this.slots.indexOf(slot)];
  }

  private add(slot: Slot, piece: Piece, from: CodeOffset, to: CodeOffset): void {
    const { activation, source, values } = this;
    const { kind, index } = slot;
    const at = this.count++;
    const global = kind === 'global' ? this.job.program.module.globals[index] : undefined;
    const stack = kind === 'stack' && values.has(activation, kind, index) ? source.stack : undefined;
    const type = kind === 'local' ? source.locals[index] : (global?.type ?? stack?.typeAt(index, from));
    this.slots[at] = slot;
    this.sizes[at] = type ? VALUE_SIZE[type] : 0;
    if (piece === this.frameBase) this.limits[at] = source.frameEnd;
    else this.limits[at] = kind === 'stack' && !stack ? END : source.validUntil(slot, from, to);
    // The base of a thread's or a library's data is set once, although its global is mutable.
    if (kind === 'global')
      this.timelines[at] = values.global(index, !!global?.mutable && piece.staticAddress === undefined);
    else if (kind === 'local' ? !type : !stack) this.timelines[at] = NOWHERE;
    else this.timelines[at] = values.slot(activation, kind, index, type);
  }
}
