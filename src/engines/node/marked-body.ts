import { integers } from '../../read/column.js';
import type { CodeOffset } from '../../read/offsets.js';
import { floorIndex } from '../../read/search.js';
import type { Body, WasmModule } from '../../read/wasm/module.js';
import type { ValueType } from '../../read/wasm/types.js';
import type { Demand } from '../shared/demand.js';
import type { Shadow } from '../shared/shadows.js';
import { BodyMarker, type Room } from './mark-body.js';

/** A whole module's bodies wait while V8 compiles, and lists would take three times the room. */
function packed(numbers: number[]): Int32Array {
  const column = integers(numbers.length);
  column.set(numbers);
  return column;
}

/**
 * A function body with markers: constants that do nothing, but that can be found in the machine code. Between two
 * markers the debug information stays the same, and at each one the frame holds every value that it reads.
 * What is added names no function, type or address, so the cache can carry it over to the module's next build.
 */
export class MarkedBody {
  /** Valid until the room is used again. */
  readonly bytes: Uint8Array;
  /** Where in the `bytes` the first marker's constant is. */
  readonly entryMarker: number;
  /** The original instruction that each marker stands before. */
  readonly markers: Int32Array;
  /** The locals that are kept in their frame slots, by their original indices. */
  readonly kept: number[];
  /** Pairs of a marker and the kept local that is set just before it. */
  readonly writes: Int32Array;
  /** The markers that a loop's head follows at once. V8's check of the stack then lies before the next marker. */
  readonly loopHeads: number[];
  /** The function's locals, then the added ones. */
  readonly locals: ValueType[];
  readonly shadows: Shadow[];
  /** False if it can return a float without leaving it in `xmm0`, where debuggers look. */
  readonly returnsFloatAsC: boolean;
  /** Where each run of original instructions starts, among the new instructions and in the code section. */
  private readonly newStarts: Int32Array;
  private readonly oldStarts: Int32Array;
  private readonly declarationsSize: number;
  /** See `MergedLocals`. */
  private readonly newIndices: Int32Array | undefined;

  /** Each marker is `MARKER_TAG` above its own number. Without a `demand`, it gets only the one at its entry. */
  constructor(
    module: WasmModule,
    readonly body: Body,
    demand: Demand | undefined,
    room: Room,
  ) {
    const marker = new BodyMarker(module, body, demand, room);
    this.declarationsSize = room.head.length;
    this.bytes = room.head.bytes(room.instructions.view()).view();
    this.entryMarker = this.declarationsSize + marker.entryMarker;
    this.markers = packed(marker.markers);
    this.kept = marker.kept;
    this.writes = packed(marker.writes);
    this.loopHeads = marker.loopHeads;
    this.locals = marker.shadows.locals;
    this.shadows = marker.shadows.all;
    this.returnsFloatAsC = marker.returnsFloatAsC;
    this.newStarts = packed(marker.newStarts);
    this.oldStarts = packed(marker.oldStarts);
    this.newIndices = marker.newIndices;
  }

  /** A local's index among `locals`. */
  newIndex(original: number): number {
    return this.newIndices ? this.newIndices[original] : original;
  }

  /** The original instruction at an offset in `bytes`; none for added code. */
  originalOffset(position: number): CodeOffset | undefined {
    const offset = position - this.declarationsSize;
    const run = floorIndex(this.newStarts, offset);
    if (run < 0) return undefined;
    const original = this.oldStarts[run] + offset - this.newStarts[run];
    return original < (this.oldStarts[run + 1] ?? this.body.end) ? original : undefined;
  }

  /** Where a byte of an original instruction is in `bytes`. */
  markedOffset(original: CodeOffset): number {
    const run = floorIndex(this.oldStarts, original);
    return this.declarationsSize + this.newStarts[run] + original - this.oldStarts[run];
  }
}
