import type { ParsedMap, ValueRange } from '../../src/map/parsed.js';
import { Place } from '../../src/map/place.js';
import type { WasmModule } from '../../src/read/wasm/module.js';
import type { ValueType } from '../../src/read/wasm/types.js';
import type { Job } from '../job.js';
import { clip, type Ranges } from '../ranges.js';
import { callFreeCode } from './calls.js';
import type { Activation, Layout } from './layout.js';
import { NOWHERE, type Span, Timeline } from './timeline.js';

/** The index that the linker gives `__tls_base` in a module without threads, whose thread-locals are plain data. */
const ABSENT_GLOBAL = 0xffffffff;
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

const isRegister = ({ kind }: Place): boolean => kind === 'register';

/** One activation's locals, or its stack slots, by index. A timeline is made when it is first wanted. */
type Slots = ({ spans: ValueRange[]; type: ValueType | undefined; timeline: Timeline | undefined } | undefined)[];

/** Where an instance keeps its Wasm values, with the context spelled out and nothing that a call would spoil. */
export class Values {
  readonly context: Timeline;
  private readonly slots = new Map<Activation, { local: Slots; stack: Slots }>();
  private readonly globals = new Map<number, Timeline>();
  private cachedMemory?: Timeline;
  private cachedCallFree?: Ranges;

  constructor(
    readonly layout: Layout,
    private readonly job: Job,
  ) {
    const contexts: Span[] = [];
    for (const part of layout.instance.parts) {
      for (const value of part.source.values) {
        const span = part.offset ? { ...value, from: value.from + part.offset, to: value.to + part.offset } : value;
        const activation = layout.activation(part, value.inline);
        if (value.from >= value.to) this.refuse(value);
        else if (value.kind === 'context') contexts.push(span);
        else if (activation) this.add(activation, span);
      }
    }
    // The document's context may be another instance's, so it does not stand in for one that a call has clobbered.
    const given = new Timeline([...contexts, ...this.everywhere(job.map.context)]);
    const spans = given.places.map((place, i) => ({ from: given.bounds[2 * i], to: given.bounds[2 * i + 1], place }));
    this.context = this.timeline([...contexts, ...spans]);
  }

  /** The base of memory 0, the only one that Wasm DWARF can mean. */
  get memory(): Timeline {
    this.cachedMemory ??= this.timeline(this.everywhere(this.job.map.memories[0]));
    return this.cachedMemory;
  }

  has(activation: Activation, kind: 'local' | 'stack', index: number): boolean {
    return this.slots.get(activation)?.[kind][index] !== undefined;
  }

  /** `type` is what the slot holds where it is wanted: the map may give a stack slot a place for each type. */
  slot(activation: Activation, kind: 'local' | 'stack', index: number, type: ValueType | undefined): Timeline {
    const slot = this.slots.get(activation)?.[kind][index];
    if (!slot) return NOWHERE;
    if (!slot.timeline || slot.type !== type) {
      const spans = kind === 'local' ? slot.spans : slot.spans.filter((span) => !span.type || span.type === type);
      // Callees keep at most the low half of a vector register.
      slot.timeline = this.timeline(spans, type === 'v128' ? isRegister : undefined);
      slot.type = type;
    }
    return slot.timeline;
  }

  /** `changes` says that callees may change the global, as they do the stack pointer. */
  global(index: number, changes: boolean): Timeline {
    const key = changes ? -1 - index : index;
    const { map, program } = this.job;
    const timeline =
      this.globals.get(key) ?? this.timeline(this.everywhere(globalPlace(index, map, program.module)), () => changes);
    this.globals.set(key, timeline);
    return timeline;
  }

  private add(activation: Activation, value: ValueRange): void {
    const { body } = activation;
    // A body cannot push more slots than it has bytes, short of many-valued calls, which no compiler describes.
    const limit = value.kind === 'local' ? this.job.program.locals(body).length : body.end - body.start;
    if (value.index >= limit) {
      this.refuse(value);
      return;
    }
    let slots = this.slots.get(activation);
    if (!slots) {
      slots = { local: [], stack: [] };
      this.slots.set(activation, slots);
    }
    const list = value.kind === 'local' ? slots.local : slots.stack;
    const slot = list[value.index];
    if (slot) slot.spans.push(value);
    else list[value.index] = { spans: [value], type: undefined, timeline: undefined };
  }

  private refuse({ kind, index }: ValueRange): void {
    const name = this.job.program.module.functionName(this.layout.instance.main.index);
    this.job.ledger.lose('invalid-map-value', kind === 'context' ? kind : `${kind} ${index}`, name);
  }

  private everywhere(place: Place | undefined): Span[] {
    const { parts } = this.layout.instance;
    return place ? parts.map(({ offset, source }) => ({ from: offset, to: offset + source.size, place })) : [];
  }

  private timeline(spans: Span[], alsoSpoiled?: (place: Place) => boolean): Timeline {
    const valid: Span[] = [];
    const add = (span: Span): void => {
      const { place } = span;
      if (!this.job.isClobbered(place) && !alsoSpoiled?.(place)) {
        valid.push(span);
        return;
      }
      this.cachedCallFree ??= callFreeCode(this.layout, this.job.program.module, this.job.ledger);
      const safe: Ranges = [];
      clip(this.cachedCallFree, span.from, span.to, safe);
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
