import type { Place } from '../../src/map/place.js';
import { END, type NativeOffset } from '../../src/read/offsets.js';
import { firstEndingAfter, type Ranges, take } from '../ranges.js';

export interface Span {
  from: NativeOffset;
  to: NativeOffset;
  place: Place;
}

/** Where one value is at each native offset. */
export class Timeline {
  /** Flat `[from, to)` pairs that ascend; neighbours may touch. */
  readonly bounds: number[];
  readonly places: Place[];
  /** After `at`: the offset up to which its answer holds. */
  until = 0;

  /** Where spans overlap, the earlier in the list wins. */
  constructor(spans: Span[]) {
    // A literal is made at its size, where `push` would take room for 17.
    this.bounds = spans.length === 1 ? [spans[0].from, spans[0].to] : [];
    this.places = spans.length === 1 ? [spans[0].place] : [];
    if (spans.length > 1) this.merge(spans);
  }

  private merge(spans: Span[]): void {
    const ordered = spans.every((span, i) => i === 0 || spans[i - 1].to <= span.from);
    for (const { from, to, place } of ordered ? spans : withoutOverlaps(spans)) {
      const last = this.places.length - 1;
      if (last >= 0 && this.places[last] === place && this.bounds[2 * last + 1] === from)
        this.bounds[2 * last + 1] = to;
      else {
        this.bounds.push(from, to);
        this.places.push(place);
      }
    }
  }

  at(offset: NativeOffset): Place | undefined {
    const { bounds } = this;
    const i = firstEndingAfter(bounds, offset);
    const covered = i < bounds.length && bounds[i] <= offset;
    this.until = i === bounds.length ? END : bounds[covered ? i + 1 : i];
    return covered ? this.places[i >> 1] : undefined;
  }
}

export const NOWHERE: Timeline = new Timeline([]);

function withoutOverlaps(spans: Span[]): Span[] {
  const free: Ranges = [0, END];
  const disjoint: Span[] = [];
  for (const { from, to, place } of spans) {
    const taken = take(free, [from, to]);
    for (let i = 0; i < taken.length; i += 2) disjoint.push({ from: taken[i], to: taken[i + 1], place });
  }
  return disjoint.sort((a, b) => a.from - b.from);
}
