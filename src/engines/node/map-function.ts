import type { Address } from '../../jit/native.js';
import { NO_INSTRUCTION, packColumns } from '../../map/packed.js';
import type { MapFunction, MapValueRange } from '../../map/types.js';
import type { CodeOffset } from '../../read/offsets.js';
import { floorIndex } from '../../read/search.js';
import type { MarkedBody } from './mark-body.js';
import { frameRows, frameSlots, inFrame, largeFrameSetup, lastStore, MARKER_SIZE, NEAR_SIZE } from './processor.js';
import type { CodeObject } from './v8.js';

type Pair = [native: number, wasm: CodeOffset];

/** One function as Liftoff compiled it. */
export interface CompiledBody {
  marked: MarkedBody;
  object: CodeObject;
  code: Buffer;
  /** From `findMarkers`. */
  found: number[];
}

/** Reads a function's part of the offset map from its machine code. */
export class FunctionMapper {
  /** Each marker's native offset. One that V8 dropped as dead code has the next one's, or `mainEnd`. */
  private readonly markerAt: number[];
  private readonly pairs: Pair[];
  /** The trap sites that code jumps to. */
  private readonly traps: Pair[] = [];
  /** Where the code that V8 moved out of line starts. */
  private readonly mainEnd: number;

  constructor(
    private readonly compiled: CompiledBody,
    trapSites: Map<number, boolean>,
  ) {
    const { marked, found } = compiled;
    this.pairs = [[0, marked.body.start]];
    this.markerAt = Array(marked.markers.length + 1).fill(-1);
    let last = -1;
    for (let i = 0; i < found.length; i += 2) {
      const marker = found[i + 1] - marked.firstConstant;
      if (marker <= last || marker >= marked.markers.length) continue;
      this.markerAt.fill(found[i], last + 1, marker + 1);
      const isLoopHead = marker === last + 1 && marked.loopHeads.has(last);
      this.pairs.push([isLoopHead ? this.markerAt[last] + MARKER_SIZE : found[i], marked.markers[marker]]);
      last = marker;
    }
    this.mainEnd = this.findMainEnd(last, trapSites);
    this.markerAt.fill(this.mainEnd, last + 1);
    this.addPositions(trapSites);
  }

  get trapAddresses(): Address[] {
    return this.traps.map(([native]) => this.compiled.object.address + native);
  }

  get firstMarker(): number {
    return this.markerAt[0];
  }

  /** Without `values`, which need a checked V8. */
  entry(): MapFunction {
    const { marked, object, code } = this.compiled;
    const { address, size } = object;
    const pairs = this.pairs.filter((pair) => pair[0] < size);
    const offsets = packColumns(
      pairs.map((pair) => pair[0]),
      pairs.map((pair) => pair[1]),
    );
    return { index: marked.body.index, address, size, offsets, frame: frameRows(code) };
  }

  values(): MapValueRange[] {
    const slots = frameSlots(this.compiled.marked.shadows.locals);
    return this.localValues(slots).concat(this.stackValues(slots));
  }

  /** After the last marker, V8's positions go on rising until the code that it moved starts them again. */
  private findMainEnd(lastMarker: number, trapSites: Map<number, boolean>): number {
    const { marked, object, code } = this.compiled;
    const end = largeFrameSetup(code) ?? code.length;
    let reached = marked.markers[lastMarker];
    for (let i = 0; i < object.positions.length; i += 2) {
      const native = object.positions[i];
      if (native < this.markerAt[lastMarker]) continue;
      const wasm = marked.originalOffset(object.positions[i + 1]) ?? -1;
      if (wasm < reached || trapSites.has(native)) return Math.min(native, end);
      reached = wasm;
    }
    return end;
  }

  private addPositions(trapSites: Map<number, boolean>): void {
    const { marked, object } = this.compiled;
    const { pairs } = this;
    pairs.push([this.mainEnd, NO_INSTRUCTION]);
    for (let i = 0; i < object.positions.length; i += 2) {
      const native = object.positions[i];
      const wasm = marked.originalOffset(object.positions[i + 1]);
      if (wasm === undefined || native < this.firstMarker) continue;
      if (native < this.mainEnd) pairs.push([native, wasm]);
      else if (trapSites.get(native)) {
        pairs.push([native, wasm], [native + NEAR_SIZE, NO_INSTRUCTION]);
        this.traps.push([native, wasm]);
      }
    }
    pairs.sort((a, b) => a[0] - b[0]);
  }

  /** A store to `slot` between the marker before `marker` and it. */
  private storeBefore(marker: number, slot: number): ReturnType<typeof lastStore> {
    return lastStore(this.compiled.code, slot, this.markerAt[marker - 1] + MARKER_SIZE, this.markerAt[marker]);
  }

  /** A kept local is in its slot throughout, but from each store until the next marker the slot is ahead of the code. */
  private localValues(slots: number[]): MapValueRange[] {
    const { kept, writes } = this.compiled.marked;
    const open = new Map<number, MapValueRange>();
    const values: MapValueRange[] = [];
    const start = (local: number, from: number): void => {
      const range = { local, from, to: this.compiled.code.length, at: inFrame(slots[local]) };
      open.set(local, range);
      values.push(range);
    };
    for (const local of kept) start(local, this.firstMarker);
    for (let i = 0; i < writes.length; i += 2) {
      const [marker, local] = [writes[i], writes[i + 1]];
      const [previous, next] = [this.markerAt[marker - 1], this.markerAt[marker]];
      const [inside, end] = this.storeBefore(marker, slots[local]) ?? [previous + 1];
      const range = open.get(local);
      if (previous === next || end === next || !range) continue;
      range.to = inside;
      start(local, next);
    }
    return values;
  }

  private stackValues(slots: number[]): MapValueRange[] {
    const { markers, shadows } = this.compiled.marked;
    const trapsByMarker = new Map<number, number[]>();
    for (const [native, wasm] of this.traps) {
      const marker = floorIndex(markers, wasm);
      trapsByMarker.set(marker, [...(trapsByMarker.get(marker) ?? []), native]);
    }
    const values: MapValueRange[] = [];
    for (const { slot: stack, type, local, fromMarker, toMarker } of shadows.all) {
      const last = Math.min(toMarker, markers.length);
      const at = inFrame(slots[local]);
      // The slot's next value may be stored before the marker that ends this one.
      const [inside, end] = this.storeBefore(last, slots[local]) ?? [];
      const from = this.markerAt[fromMarker];
      const to = inside && end !== this.markerAt[last] ? inside : this.markerAt[last];
      if (from < to) values.push({ stack, type, from, to, at });
      for (let marker = fromMarker; marker < last; marker++) {
        for (const from of trapsByMarker.get(marker) ?? [])
          values.push({ stack, type, from, to: from + NEAR_SIZE, at });
      }
    }
    return values;
  }
}
