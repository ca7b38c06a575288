import { DraftOffsets } from '../../map/draft.js';
import { NO_INSTRUCTION } from '../../map/packed.js';
import type { MapValueRange } from '../../map/types.js';
import type { CodeOffset } from '../../read/offsets.js';
import { floorIndex } from '../../read/search.js';
import type { CompiledBody } from './machine-code.js';
import type { MarkedBody } from './marked-body.js';
import { findMarkers, frameSlots, inFrame, largeFrameSetup, lastStore, MARKER_SIZE, NEAR_SIZE } from './processor.js';

/** Joins two ascending lists of flat pairs. At one native offset, the pair from `later` is the one that counts. */
function merged(earlier: number[], later: number[], size: number): DraftOffsets {
  const native: number[] = [];
  const wasm: number[] = [];
  for (let i = 0, j = 0; i < earlier.length || j < later.length; ) {
    const isEarlier = j === later.length || (i < earlier.length && earlier[i] <= later[j]);
    const at = isEarlier ? earlier[i++] : later[j++];
    if (at >= size) break;
    native.push(at);
    wasm.push(isEarlier ? earlier[i++] : later[j++]);
  }
  return new DraftOffsets(native, wasm);
}

/** Reads a function's part of the offset map from its machine code. */
export class FunctionMapper {
  readonly offsets: DraftOffsets;
  /** The trap sites that code jumps to. */
  readonly traps: [native: number, wasm: CodeOffset][] = [];
  /** Each marker's native offset. One that V8 dropped as dead code has the next one's, or `mainEnd`. */
  private readonly markerAt: number[];
  private readonly positions: ArrayLike<number>;
  /** Where the code that V8 moved out of line starts. */
  private readonly mainEnd: number;

  constructor(
    private readonly marked: MarkedBody,
    { object, entry }: CompiledBody,
    private readonly code: Buffer,
    trapSites: Map<number, boolean>,
  ) {
    this.positions = object.positions;
    const pairs = [0, marked.body.start, entry, marked.markers[0]];
    const markerAt = Array(marked.markers.length + 1).fill(entry);
    const found = findMarkers(code);
    const loopHeads = new Set(marked.loopHeads);
    let last = 0;
    for (let i = 0; i < found.length; i += 2) {
      const marker = found[i + 1];
      if (marker <= last || marker >= marked.markers.length) continue;
      for (let dropped = last + 1; dropped <= marker; dropped++) markerAt[dropped] = found[i];
      const isLoopHead = marker === last + 1 && loopHeads.has(last);
      pairs.push(isLoopHead ? markerAt[last] + MARKER_SIZE : found[i], marked.markers[marker]);
      last = marker;
    }
    this.markerAt = markerAt;
    this.mainEnd = this.findMainEnd(last, trapSites);
    markerAt.fill(this.mainEnd, last + 1);
    pairs.push(this.mainEnd, NO_INSTRUCTION);
    this.offsets = merged(pairs, this.positionPairs(trapSites), code.length);
  }

  values(): MapValueRange[] {
    const slots = frameSlots(this.marked.locals);
    return this.localValues(slots).concat(this.stackValues(slots));
  }

  /** After the last marker, V8's positions go on rising until the code that it moved starts them again. */
  private findMainEnd(lastMarker: number, trapSites: Map<number, boolean>): number {
    const { marked, positions, code } = this;
    const end = largeFrameSetup(code) ?? code.length;
    let reached = marked.markers[lastMarker];
    for (let i = 0; i < positions.length; i += 2) {
      const native = positions[i];
      if (native < this.markerAt[lastMarker]) continue;
      const wasm = marked.originalOffset(positions[i + 1]) ?? -1;
      if (wasm < reached || trapSites.has(native)) return Math.min(native, end);
      reached = wasm;
    }
    return end;
  }

  private positionPairs(trapSites: Map<number, boolean>): number[] {
    const { marked, positions, mainEnd } = this;
    const pairs: number[] = [];
    for (let i = 0; i < positions.length; i += 2) {
      const native = positions[i];
      if (native < this.markerAt[0] || (native >= mainEnd && !trapSites.get(native))) continue;
      const wasm = marked.originalOffset(positions[i + 1]);
      if (wasm === undefined) continue;
      pairs.push(native, wasm);
      if (native < mainEnd) continue;
      pairs.push(native + NEAR_SIZE, NO_INSTRUCTION);
      this.traps.push([native, wasm]);
    }
    return pairs;
  }

  /** A store to `slot` between the marker before `marker` and it. */
  private storeBefore(marker: number, slot: number): ReturnType<typeof lastStore> {
    return lastStore(this.code, slot, this.markerAt[marker - 1] + MARKER_SIZE, this.markerAt[marker]);
  }

  /** A kept local is in its slot throughout, but from each store until the next marker the slot is ahead of the code. */
  private localValues(slots: number[]): MapValueRange[] {
    const { kept, writes } = this.marked;
    const slotOf = (local: number): number => slots[this.marked.newIndex(local)];
    const open = new Map<number, MapValueRange>();
    const values: MapValueRange[] = [];
    const start = (local: number, from: number): void => {
      const range = { local, from, to: this.code.length, at: inFrame(slotOf(local)) };
      open.set(local, range);
      values.push(range);
    };
    for (const local of kept) start(local, this.markerAt[0]);
    for (let i = 0; i < writes.length; i += 2) {
      const [marker, local] = [writes[i], writes[i + 1]];
      const [previous, next] = [this.markerAt[marker - 1], this.markerAt[marker]];
      const [inside, end] = this.storeBefore(marker, slotOf(local)) ?? [previous + 1];
      const range = open.get(local);
      if (previous === next || end === next || !range) continue;
      range.to = inside;
      start(local, next);
    }
    return values;
  }

  private stackValues(slots: number[]): MapValueRange[] {
    const { markers, shadows } = this.marked;
    const trapsByMarker = new Map<number, number[]>();
    for (const [native, wasm] of this.traps) {
      const marker = floorIndex(markers, wasm);
      trapsByMarker.set(marker, [...(trapsByMarker.get(marker) ?? []), native]);
    }
    const values: MapValueRange[] = [];
    for (const { slot: stack, type, local, fromMarker, toMarker } of shadows) {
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
