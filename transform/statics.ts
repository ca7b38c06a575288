import { Place } from '../src/map/place.js';
import { DW_OP } from '../src/read/dwarf/constants.js';
import type { Entry } from '../src/read/dwarf/entry.js';
import { VALUE_SIZE } from '../src/read/wasm/types.js';
import { SectionWriter } from '../writer/section.js';
import type { Inputs } from './expression/arithmetic.js';
import { type Target, writeNativeLocation } from './expression/location.js';
import { memoryStart, type WasmExpression } from './expression/parse.js';
import type { Job } from './job.js';
import type { NativeLocation } from './locations.js';
import type { Instance } from './machine/instance.js';
import { globalPlace, Surroundings } from './machine/surroundings.js';
import { type Environment, environmentsOf, writeStaticList } from './static-lists.js';

/** One output unit's share of the native code, and its way to the memory from all the rest. */
export interface Home {
  instances: Instance[];
  /** Calls the unit's DWARF procedure, which gives the memory's base in any frame. Only GDB can follow it. */
  procedure: Place | undefined;
  environments: Environment[] | undefined;
  /** The list entries that its statics have taken. */
  spent: number;
}

/** How many list entries all the statics together, or else those of one unit, may take. */
const MODULE_BUDGET = 200_000;
const UNIT_BUDGET = 2_000;
const BYTES: Target = { size: 0, isHostPointer: false };

const byStart = (a: Environment, b: Environment): number => a.from - b.from;

/**
 * Locates globals and other statics. Where the memory's base is found through the current frame, each needs a list
 * over all the native code. In a large module that is too much, and each lists at most its own unit's functions.
 */
export class Statics {
  /** Whether the memory's base depends on the frame. */
  readonly memoryNeedsFrame: boolean;
  /** Picks the names that other modules use too. Such a variable shows only in this image's own code. */
  readonly isShared: ((name: string) => boolean) | undefined;
  private readonly contextNeedsFrame: boolean;
  /** What holds in any frame, a host's too. */
  private readonly anywhere: Inputs;
  private readonly byInstance = new Map<Instance, Environment[]>();
  private cachedEnvironments: Environment[] | undefined = undefined;
  private cachedSample: Inputs | undefined = undefined;
  private sharedMemoryList: number | undefined = undefined;
  private readonly scratch = new SectionWriter();

  constructor(
    private readonly job: Job,
    private readonly instances: Instance[],
  ) {
    const { context, functions, memories } = job.map;
    this.isShared = job.options.sharedNames?.();
    const ownContexts = functions.some(({ contexts }) => contexts.length > 0);
    this.contextNeedsFrame = ownContexts || !context || context.usesFrame;
    this.memoryNeedsFrame = this.needsFrame(memories[0]);
    const frameless = (place: Place | undefined): Place | undefined => (place?.usesFrame ? undefined : place);
    // The relay remembers the base that a frame gave it. The map's context may be unreadable once there are threads.
    const memory = job.guestAddresses && this.memoryNeedsFrame ? undefined : memories[0]?.within(context);
    this.anywhere = this.inputs(frameless(context), frameless(memory), frameless);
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

  locate(variable: Entry, expression: WasmExpression, target: Target, home: Home): NativeLocation {
    const { map, program, ledger, options, guestAddresses } = this.job;
    const globals = expression.slots.map(({ index }) => globalPlace(index, map, program.module));
    const inMemory =
      target.isHostPointer || expression.pieces.some(({ kind, readsMemory }) => kind === 'memory' || readsMemory);
    // The relay remembers the base, and a plain address lets a watchpoint outlive the frame in which it was set.
    const isList =
      globals.some((place) => this.needsFrame(place)) || (inMemory && this.memoryNeedsFrame && !guestAddresses);
    const inputs = isList ? this.sampleInputs() : this.anywhere;
    const reason = writeNativeLocation(this.scratch.truncate(), expression, inputs, target);
    const found = this.scratch.length > 0;
    options.onLocation?.(variable, 0, Infinity, found || !reason ? this.scratch.view().slice() : reason);
    if (found) ledger.variables.kept++;
    else if (reason) ledger.loseVariable(reason, variable);
    if (!found) return undefined;
    if (options.hasNeighbours || this.isShared?.(ledger.tolerate(() => variable.name) ?? '')) {
      const elsewhere = this.inputs(undefined, undefined, () => undefined);
      elsewhere.guestAddresses &&= !options.hasNeighbours;
      return this.writeList(expression, target, this.environments, elsewhere);
    }
    if (!isList) return this.scratch;
    if (this.isSmall) return this.writeList(expression, target, this.environments, this.anywhere);
    home.environments ??= home.instances.flatMap((instance) => this.byInstance.get(instance) ?? []).sort(byStart);
    home.spent += home.environments.length;
    const listed = globals.length > 0 || home.spent <= UNIT_BUDGET ? home.environments : [];
    return this.writeList(expression, target, listed, { ...this.inputsForTypes(home), place: () => undefined });
  }

  /** Where the memory starts. A small module has a list for each use, because readelf complains of shared ones. */
  locateMemory(): SectionWriter | number {
    if (!this.memoryNeedsFrame) {
      writeNativeLocation(this.scratch.truncate(), memoryStart, this.anywhere, BYTES);
      return this.scratch;
    }
    const list = this.sharedMemoryList ?? this.writeList(memoryStart, BYTES, this.environments, this.anywhere);
    if (!this.isSmall) this.sharedMemoryList = list;
    return list;
  }

  private get environments(): Environment[] {
    if (!this.cachedEnvironments) {
      for (const instance of this.instances)
        this.byInstance.set(instance, environmentsOf(new Surroundings(instance, this.job)));
      this.cachedEnvironments = [...this.byInstance.values()].flat().sort(byStart);
    }
    return this.cachedEnvironments;
  }

  private get isSmall(): boolean {
    const { staticCount, units } = this.job.program;
    return (staticCount + units.length) * this.environments.length <= MODULE_BUDGET;
  }

  /** The best that any function has, to learn whether a list would have entries at all. */
  private sampleInputs(): Inputs {
    if (!this.cachedSample) {
      const context = this.environments.find((environment) => environment.context)?.context;
      const memory = this.environments.find((environment) => environment.memory)?.memory;
      this.cachedSample = context || memory ? this.inputs(context, memory) : this.anywhere;
    }
    return this.cachedSample;
  }

  private needsFrame(place: Place | undefined): boolean {
    return place !== undefined && (place.usesFrame || (place.usesContext && this.contextNeedsFrame));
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

  private writeList(expression: WasmExpression, target: Target, listed: Environment[], elsewhere: Inputs): number {
    writeNativeLocation(this.scratch.truncate(), expression, elsewhere, target);
    const translate = (out: SectionWriter, { context, memory }: Environment): void => {
      writeNativeLocation(out, expression, this.inputs(context, memory), target);
    };
    return writeStaticList(this.job.output.lists('.debug_loclists'), listed, translate, this.scratch);
  }
}
