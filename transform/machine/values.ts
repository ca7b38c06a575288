import type { ValueRange } from '../../src/map/parsed.js';
import type { Place } from '../../src/map/place.js';
import type { ValueType } from '../../src/read/wasm/types.js';
import type { Job } from '../job.js';
import type { Activation } from './code-layout.js';
import type { Instance } from './instance.js';
import { InstancePlaces, inInstance } from './instance-places.js';
import { NOWHERE, type Timeline } from './timeline.js';

const isRegister = ({ kind }: Place): boolean => kind === 'register';

/** A timeline is made when it is first wanted. */
interface Slot {
  spans: ValueRange[];
  type: ValueType | undefined;
  timeline: Timeline | undefined;
}

/** One activation's locals and stack slots, by index. */
interface Slots {
  local: (Slot | undefined)[];
  stack: (Slot | undefined)[];
}

/** Where an instance keeps its locals and operands. */
export class Values extends InstancePlaces {
  private readonly outermost: Slots;
  private inlined: Map<Activation, Slots> | undefined = undefined;

  constructor(instance: Instance, job: Job) {
    super(instance, job);
    const { layout } = this;
    this.outermost = this.emptySlots(layout.outermost);
    for (const part of instance.parts) {
      const { values } = part.source;
      for (let i = 0; i < values.length; i++) {
        const value = values[i];
        const activation = layout.activation(part, value.inline);
        if (value.from >= value.to) this.refuse(value);
        else if (activation && value.kind !== 'context') this.add(activation, inInstance(value, part));
      }
    }
  }

  has(activation: Activation, kind: 'local' | 'stack', index: number): boolean {
    return this.find(activation, kind, index) !== undefined;
  }

  /** `type` is what the slot holds where it is wanted: the map may give a stack slot a place for each type. */
  slot(activation: Activation, kind: 'local' | 'stack', index: number, type: ValueType | undefined): Timeline {
    const slot = this.find(activation, kind, index);
    if (!slot) return NOWHERE;
    if (!slot.timeline || slot.type !== type) {
      const spans = kind === 'local' ? slot.spans : slot.spans.filter((span) => !span.type || span.type === type);
      // Callees keep at most the low half of a vector register.
      slot.timeline = this.timeline(spans, type === 'v128' ? isRegister : undefined);
      slot.type = type;
    }
    return slot.timeline;
  }

  private find(activation: Activation, kind: 'local' | 'stack', index: number): Slot | undefined {
    const slots = this.slotsOf(activation);
    const list = kind === 'local' ? slots.local : slots.stack;
    return index < list.length ? list[index] : undefined;
  }

  private emptySlots({ body }: Activation): Slots {
    return { local: new Array(this.job.program.locals(body).length), stack: [] };
  }

  private slotsOf(activation: Activation): Slots {
    if (!activation.parent) return this.outermost;
    this.inlined ??= new Map();
    const slots = this.inlined.get(activation) ?? this.emptySlots(activation);
    this.inlined.set(activation, slots);
    return slots;
  }

  private add(activation: Activation, value: ValueRange): void {
    const { body } = activation;
    const slots = this.slotsOf(activation);
    const list = value.kind === 'local' ? slots.local : slots.stack;
    // A body cannot push more slots than it has bytes, short of many-valued calls, which no compiler describes.
    const limit = value.kind === 'local' ? list.length : body.end - body.start;
    const slot = value.index < list.length ? list[value.index] : undefined;
    if (slot) slot.spans.push(value);
    else if (value.index < limit) list[value.index] = { spans: [value], type: undefined, timeline: undefined };
    else this.refuse(value);
  }

  private refuse({ kind, index }: ValueRange): void {
    const name = this.job.program.module.functionName(this.instance.main.index);
    this.job.ledger.lose('invalid-map-value', kind === 'context' ? kind : `${kind} ${index}`, name);
  }
}
