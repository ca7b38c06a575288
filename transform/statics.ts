import { Place } from '../src/map/place.js';
import { DW_LLE, DW_OP } from '../src/read/dwarf/constants.js';
import type { Entry } from '../src/read/dwarf/entry.js';
import type { HostAddress } from '../src/read/offsets.js';
import { VALUE_SIZE } from '../src/read/wasm/types.js';
import { writeCountedExpression, writeLocationRange } from '../writer/lists.js';
import { SectionWriter } from '../writer/section.js';
import type { Inputs } from './expression/arithmetic.js';
import { type Target, writeNativeLocation } from './expression/location.js';
import { memoryStart, type WasmExpression } from './expression/parse.js';
import type { Job } from './job.js';
import { globalPlace, type Values } from './machine/values.js';

/** Where the instance is found, over some native code. */
interface Environment {
  from: HostAddress;
  to: HostAddress;
  context: Place | undefined;
  memory: Place | undefined;
}

/** One output unit's share of the environments, and its way to all the others. */
export interface Home {
  environments: Environment[];
  /** Calls the unit's DWARF procedure, which gives the memory's base in any frame. Only GDB can follow it. */
  procedure?: Place;
  listCount: number;
}

interface PendingList {
  /** Where the list's offset goes in `.debug_info`. */
  site: number;
  expression: WasmExpression;
  target: Target;
  home: Home;
}

/** How many list entries all the globals together, or else those of one unit, may take. */
const MODULE_BUDGET = 200_000;
const UNIT_BUDGET = 2_000;
const HIGHEST_ADDRESS = 2n ** 63n - 1n;
const BYTES: Target = { size: 0, isHostPointer: false };

/**
 * Locates globals and other statics. Where the memory's base is found through the current frame, each needs a list
 * over all the native code, so those lists are written last.
 */
export class Statics {
  /** Whether the memory's base depends on the frame. */
  readonly memoryNeedsFrame: boolean;
  private readonly contextNeedsFrame: boolean;
  /** What holds in any frame, a host's too. */
  private readonly anywhere: Inputs;
  private readonly environments: Environment[] = [];
  private readonly pending: PendingList[] = [];
  private readonly memorySites: number[] = [];
  private readonly scratch = new SectionWriter();

  constructor(private readonly job: Job) {
    const { context, functions, memories } = job.map;
    const ownContexts = functions.some(({ values }) => values.some(({ kind }) => kind === 'context'));
    this.contextNeedsFrame = ownContexts || !context || context.usesFrame;
    this.memoryNeedsFrame = this.needsFrame(memories[0]);
    const frameless = (place: Place | undefined): Place | undefined => (place?.usesFrame ? undefined : place);
    this.anywhere = this.inputs(frameless(context), frameless(memories[0]?.within(context)), frameless);
  }

  /** For expressions in types, which hold in every frame. */
  inputsForTypes({ procedure }: Home): Inputs {
    return this.memoryNeedsFrame && !this.job.guestAddresses ? { ...this.anywhere, memory: procedure } : this.anywhere;
  }

  /** The call to a procedure at an offset in the unit. */
  static procedureAt(offset: number): Place {
    const bytes = new SectionWriter(6).u8(DW_OP.call4).u32(offset).u8(DW_OP.stack_value).view();
    const operations = [{ code: DW_OP.stack_value, first: 0, second: 0, start: 5, end: 6 }];
    return new Place('dwarf', 0, undefined, 0, 0n, { bytes, operations });
  }

  addInstance({ layout, context, memory }: Values, home: Home): void {
    if (!this.memoryNeedsFrame && !this.contextNeedsFrame) return;
    const { base, ranges } = layout.instance;
    for (let i = 0; i < ranges.length; i += 2) {
      for (let from = ranges[i], to = from; from < ranges[i + 1]; from = to) {
        const environment = { from: base + from, to: 0, context: context.at(from), memory: memory.at(from) };
        to = Math.min(ranges[i + 1], context.until, memory.until);
        environment.to = base + to;
        this.environments.push(environment);
        home.environments.push(environment);
      }
    }
  }

  /** The one expression that holds everywhere, `'list'` if `deferList` must follow, or nothing. */
  locate(variable: Entry, expression: WasmExpression, target: Target): SectionWriter | 'list' | undefined {
    const { map, program, ledger, options, guestAddresses } = this.job;
    const globals = expression.slots.map(({ index }) => globalPlace(index, map, program.module));
    const inMemory =
      target.isHostPointer || expression.pieces.some(({ kind, readsMemory }) => kind === 'memory' || readsMemory);
    // The relay remembers the base, and a plain address lets a watchpoint outlive the frame in which it was set.
    const isList =
      globals.some((place) => this.needsFrame(place)) || (inMemory && this.memoryNeedsFrame && !guestAddresses);
    const context = isList ? this.sampleContext() : undefined;
    const inputs = isList ? this.inputs(context, map.memories[0]?.within(context)) : this.anywhere;
    const reason = writeNativeLocation(this.scratch.truncate(), expression, inputs, target);
    const found = this.scratch.length > 0;
    options.onLocation?.(variable, 0, Infinity, found || !reason ? this.scratch.view().slice() : reason);
    if (found) ledger.variables.kept++;
    else if (reason) ledger.loseVariable(reason, variable);
    if (!found) return undefined;
    return isList ? 'list' : this.scratch;
  }

  /** Writes the room for a list's offset, which `finish` fills in. */
  deferList(expression: WasmExpression, target: Target, home: Home): void {
    this.pending.push({ site: this.job.output.info.u32(0).length - 4, expression, target, home });
    home.listCount++;
  }

  /** The same for the list that locates the start of the memory. */
  deferMemoryList(): void {
    this.memorySites.push(this.job.output.info.u32(0).length - 4);
  }

  /** Where the memory starts, if that does not depend on the frame. */
  memoryLocation(): SectionWriter {
    writeNativeLocation(this.scratch.truncate(), memoryStart, this.anywhere, BYTES);
    return this.scratch;
  }

  finish(): void {
    const { info } = this.job.output;
    const all = this.environments.sort((a, b) => a.from - b.from);
    if (this.memorySites.length > 0) {
      const offset = this.writeList(memoryStart, BYTES, all, this.anywhere);
      for (const site of this.memorySites) info.patchU32(site, offset);
    }
    const everyFunction = this.pending.length * all.length <= MODULE_BUDGET;
    for (const { site, expression, target, home } of this.pending) {
      const own = home.environments.sort((a, b) => a.from - b.from);
      const ownFunctions = expression.slots.length > 0 || home.listCount * own.length <= UNIT_BUDGET;
      const listed = everyFunction ? all : ownFunctions ? own : [];
      const elsewhere = everyFunction ? this.anywhere : { ...this.inputsForTypes(home), place: () => undefined };
      info.patchU32(site, this.writeList(expression, target, listed, elsewhere));
    }
  }

  private needsFrame(place: Place | undefined): boolean {
    return place !== undefined && (place.usesFrame || (place.usesContext && this.contextNeedsFrame));
  }

  /** Any context that the map gives, to learn whether a list would have entries at all. */
  private sampleContext(): Place | undefined {
    const { context, functions } = this.job.map;
    for (const { values } of functions) for (const value of values) if (value.kind === 'context') return value.place;
    return context;
  }

  private inputs(context: Place | undefined, memory: Place | undefined, accept = (place?: Place) => place): Inputs {
    const { job } = this;
    const { module } = job.program;
    return {
      memory,
      frameBase: undefined,
      guestAddresses: job.guestAddresses,
      size: ({ index }) => VALUE_SIZE[module.globals[index]?.type] ?? 0,
      place: ({ kind, index }) => {
        const place = kind === 'global' ? globalPlace(index, job.map, module) : undefined;
        return place && !job.isClobbered(place) ? accept(place.within(context)) : undefined;
      },
    };
  }

  /** Entries do not overlap, because GDB takes the first that matches and LLDB the lowest. */
  private writeList(expression: WasmExpression, target: Target, listed: Environment[], elsewhere: Inputs): number {
    const section = this.job.output.lists('.debug_loclists');
    const offset = section.length;
    const fallback = new SectionWriter();
    writeNativeLocation(fallback, expression, elsewhere, target);
    const base = listed[0]?.from;
    if (fallback.length > 0) {
      section.u8(DW_LLE.start_end).u64(0);
      writeCountedExpression(base === undefined ? section.u64(HIGHEST_ADDRESS) : section.address(base), fallback);
    }
    if (base !== undefined) section.u8(DW_LLE.base_address).address(base);
    let previous: Environment | undefined;
    for (const environment of listed) {
      const { from, to, context, memory } = environment;
      if (previous && previous.to < from && fallback.length > 0) {
        writeCountedExpression(writeLocationRange(section, previous.to - base, from - base), fallback);
      }
      if (!previous || previous.context !== context || previous.memory !== memory) {
        writeNativeLocation(this.scratch.truncate(), expression, this.inputs(context, memory), target);
      }
      if (this.scratch.length > 0)
        writeCountedExpression(writeLocationRange(section, from - base, to - base), this.scratch);
      previous = environment;
    }
    if (previous && fallback.length > 0) {
      const highest = section.origin > 0n ? 2n ** 64n - 1n : HIGHEST_ADDRESS;
      writeCountedExpression(section.u8(DW_LLE.start_end).address(previous.to).u64(highest), fallback);
    }
    section.u8(DW_LLE.end_of_list);
    return offset;
  }
}
