import type { ValueRange } from '../../src/map/parsed.js';
import type { Place } from '../../src/map/place.js';
import type { ValueType } from '../../src/read/wasm/types.js';
import type { Job } from '../job.js';
import type { Instance } from './instance.js';
import type { Activation } from './layout.js';
import { inInstance, Surroundings } from './surroundings.js';
import { NOWHERE, type Timeline } from './timeline.js';

const isRegister = ({ kind }: Place): boolean => kind === 'register';

/** One activation's locals, or its stack slots, by index. A timeline is made when it is first wanted. */
type Slots = ({ spans: ValueRange[]; type: ValueType | undefined; timeline: Timeline | undefined } | undefined)[];

/** Where an instance keeps its locals and operands. */
export class Values extends Surroundings {
  private readonly slots = new Map<Activation, { local: Slots; stack: Slots }>();

  constructor(instance: Instance, job: Job) {
    super(instance, job);
    for (const part of instance.parts) {
      for (const value of part.source.values) {
        const activation = this.layout.activation(part, value.inline);
        if (value.from >= value.to) this.refuse(value);
        else if (activation && value.kind !== 'context') this.add(activation, inInstance(value, part));
      }
    }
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
    const name = this.job.program.module.functionName(this.instance.main.index);
    this.job.ledger.lose('invalid-map-value', kind === 'context' ? kind : `${kind} ${index}`, name);
  }
}
