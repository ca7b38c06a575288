import type { ParsedMap, ValueRange } from '../../src/map/parsed.js';
import { Place } from '../../src/map/place.js';
import { pushed } from '../../src/read/column.js';
import { END } from '../../src/read/offsets.js';
import type { WasmModule } from '../../src/read/wasm/module.js';
import type { Job } from '../job.js';
import { clip, type Ranges } from '../ranges.js';
import { callFreeCode } from './calls.js';
import { CodeLayout } from './code-layout.js';
import type { Instance, Part } from './instance.js';
import { type Span, Timeline } from './timeline.js';

/** The linker gives `__tls_base` the highest index in a module without threads, whose thread-locals are plain data. */
const ABSENT_GLOBAL = END;
const ZERO = new Place('constant');

/** Where a global's value is. A constant needs no help from the map. */
export function globalPlace(index: number, map: ParsedMap, module: WasmModule): Place | undefined {
  if (index === ABSENT_GLOBAL) {
    const dataBase = module.imports.find(({ kind, name }) => kind === 'global' && name === '__memory_base');
    return dataBase ? map.globals.get(dataBase.index) : ZERO;
  }
  const global = module.globals[index];
  if (global && !global.mutable && global.initial?.kind === 'integer') {
    return new Place('constant', 0, undefined, 0, global.initial.value);
  }
  return global && map.globals.get(index);
}

/** A value with its range in the instance's offsets. */
export function inInstance(value: ValueRange, { offset }: Part): ValueRange {
  return offset ? { ...value, from: value.from + offset, to: value.to + offset } : value;
}

/** Where an instance finds its context, memory and globals, leaving out whatever a call would spoil. */
export class InstancePlaces {
  private cachedContext: Timeline | undefined = undefined;
  private globals: Map<number, Timeline> | undefined = undefined;
  private cachedLayout: CodeLayout | undefined = undefined;
  private cachedMemory: Timeline | undefined = undefined;

  constructor(
    readonly instance: Instance,
    protected readonly job: Job,
  ) {}

  get context(): Timeline {
    return this.cachedContext ?? this.findContext();
  }

  private findContext(): Timeline {
    const { instance, job } = this;
    let contexts: Span[] = [];
    for (const part of instance.parts) {
      for (const value of part.source.contexts)
        if (value.from < value.to) contexts = pushed(contexts, inInstance(value, part));
    }
    const given = new Timeline(job.map.context ? contexts.concat(this.everywhere(job.map.context)) : contexts);
    this.cachedContext = given;
    if (!given.places.some((place) => job.isClobbered(place))) return given;
    // The document's context may be another instance's, so it does not stand in for one that a call has clobbered.
    const spans = given.places.map((place, i) => ({ from: given.bounds[2 * i], to: given.bounds[2 * i + 1], place }));
    this.cachedContext = this.timeline(contexts.concat(spans));
    return this.cachedContext;
  }

  get layout(): CodeLayout {
    this.cachedLayout ??= new CodeLayout(this.instance, this.job.program.module);
    return this.cachedLayout;
  }

  /** The base of memory 0, the only one that Wasm DWARF can mean. */
  get memory(): Timeline {
    this.cachedMemory ??= this.timeline(this.everywhere(this.job.map.memories[0]));
    return this.cachedMemory;
  }

  /** `changes` says that callees may change the global, as they do the stack pointer. */
  global(index: number, changes: boolean): Timeline {
    const key = changes ? -1 - index : index;
    const { map, program } = this.job;
    this.globals ??= new Map();
    const timeline =
      this.globals.get(key) ?? this.timeline(this.everywhere(globalPlace(index, map, program.module)), () => changes);
    this.globals.set(key, timeline);
    return timeline;
  }

  private everywhere(place: Place | undefined): Span[] {
    const { parts } = this.instance;
    return place ? parts.map(({ offset, source }) => ({ from: offset, to: offset + source.size, place })) : [];
  }

  /** Spells the context out, and cuts what calls overwrite. */
  protected timeline(spans: Span[], alsoSpoiled?: (place: Place) => boolean): Timeline {
    if (spans.length === 1) {
      const { from, to, place: given } = spans[0];
      const place = given.usesContext ? given.within(this.context.at(from)) : given;
      const holds = place && (place === given || this.context.until >= to);
      if (holds && !this.job.isClobbered(place) && !alsoSpoiled?.(place)) return new Timeline([{ from, to, place }]);
    }
    return this.cutTimeline(spans, alsoSpoiled);
  }

  private cutTimeline(spans: Span[], alsoSpoiled?: (place: Place) => boolean): Timeline {
    const valid: Span[] = [];
    const add = (span: Span): void => {
      const { place } = span;
      if (!this.job.isClobbered(place) && !alsoSpoiled?.(place)) {
        valid.push(span);
        return;
      }
      this.instance.callFree ??= callFreeCode(this.layout, this.job.program.module, this.job.ledger);
      const safe: Ranges = [];
      clip(this.instance.callFree, span.from, span.to, safe);
      for (let i = 0; i < safe.length; i += 2) valid.push({ from: safe[i], to: safe[i + 1], place });
    };
    for (const span of spans) {
      if (!span.place.usesContext) add(span);
      for (let from = span.from; span.place.usesContext && from < span.to; ) {
        const place = span.place.within(this.context.at(from));
        const to = Math.min(span.to, this.context.until);
        if (place) add({ from, to, place });
        from = to;
      }
    }
    return new Timeline(valid);
  }
}
