import { Place } from '../src/map/place.js';
import { DW_AT, DW_FORM, DW_OP, DW_TAG } from '../src/read/dwarf/constants.js';
import type { Entry } from '../src/read/dwarf/entry.js';
import { VALUE_SIZE } from '../src/read/wasm/types.js';
import { Shape } from '../writer/abbreviations.js';
import { SectionWriter } from '../writer/section.js';
import type { Inputs } from './expression/arithmetic.js';
import { type Target, writeNativeLocation } from './expression/location.js';
import { memoryStart, type WasmExpression } from './expression/parse.js';
import type { Job } from './job.js';
import type { NativeLocation } from './locations.js';
import type { Instance } from './machine/instance.js';
import { globalPlace, InstancePlaces } from './machine/instance-places.js';
import { throughRecord } from './pointers/through-record.js';
import { type Environment, environmentsOf, writeStaticList } from './static-lists.js';

/** How many list entries all the statics together, or else those of one unit, may take. */
const MODULE_BUDGET = 200_000;
const UNIT_BUDGET = 2_000;
const BYTES: Target = { size: 0, isHostPointer: false, holdsPointers: false };
const PROCEDURE = new Shape(DW_TAG.dwarf_procedure, false, [DW_AT.location, DW_FORM.sec_offset]);

const byStart = (a: Environment, b: Environment): number => a.from - b.from;

/**
 * Locates globals and other statics. Most engines reach the memory's base only through the current frame, and then a
 * static needs a list with an entry for each function. Those of a large module would take too much room: see
 * `UnitStatics`.
 */
export class Statics {
  /** Whether the memory's base depends on the frame. */
  readonly memoryNeedsFrame: boolean;
  /** Picks the names that other modules use too. Such a variable shows only in this image's own code. */
  readonly isShared: ((name: string) => boolean) | undefined;
  private readonly contextNeedsFrame: boolean;
  /** What holds in any frame, a host's too. */
  readonly anywhere: Inputs;
  /** How many locations have needed a frame, and so have depended on all the native code. */
  frameBoundCount = 0;
  private readonly byInstance = new Map<Instance, Environment[]>();
  private cachedEnvironments: Environment[] | undefined = undefined;
  private cachedSample: Inputs | undefined = undefined;
  private sharedMemoryList: number | undefined = undefined;
  private readonly scratch = new SectionWriter();

  constructor(
    readonly job: Job,
    private readonly instances: Instance[],
  ) {
    const { context, functions, memories } = job.map;
    this.isShared = job.options.sharedNames?.();
    const ownContexts = functions.some(({ contexts }) => contexts.length > 0);
    this.contextNeedsFrame = ownContexts || !context || context.usesFrame;
    this.memoryNeedsFrame = this.needsFrame(memories[0]);
    const frameless = (place: Place | undefined): Place | undefined => (place?.usesFrame ? undefined : place);
    // A served address needs no base. Nor should it read one through the map's context, which threads make unreadable.
    const memory = job.addressing.isServed && this.memoryNeedsFrame ? undefined : memories[0]?.within(context);
    this.anywhere = this.inputs(frameless(context), frameless(memory), frameless);
    const { memoryRecord } = job.options;
    if (memoryRecord !== undefined) {
      this.anywhere.memory = new Place('address', 0, undefined, 0, BigInt(memoryRecord));
      this.anywhere.addressing = throughRecord(job.addressing);
    }
  }

  locate(variable: Entry, expression: WasmExpression, target: Target, unit: UnitStatics): NativeLocation {
    const { map, program, ledger, options, addressing } = this.job;
    const globals = expression.slots.map(({ index }) => globalPlace(index, map, program.module));
    const inMemory =
      target.isHostPointer || expression.pieces.some(({ kind, readsMemory }) => kind === 'memory' || readsMemory);
    // A served address stays a plain expression, so that a watchpoint outlives the frame in which it was set.
    const isList =
      globals.some((place) => this.needsFrame(place)) || (inMemory && this.memoryNeedsFrame && !addressing.isServed);
    if (isList) this.frameBoundCount++;
    const inputs = isList ? this.sampleInputs() : this.anywhere;
    const reason = writeNativeLocation(this.scratch.truncate(), expression, inputs, target);
    const found = this.scratch.length > 0;
    options.onLocation?.(variable, 0, Infinity, found || !reason ? this.scratch.view().slice() : reason);
    if (found) ledger.variables.kept++;
    else if (reason) ledger.loseVariable(reason, variable);
    if (!found) return undefined;
    // In another module's code, the name may mean that module's variable, and a served address its memory.
    if (options.hasNeighbours || this.isShared?.(ledger.tolerate(() => variable.name) ?? '')) {
      this.frameBoundCount++;
      const elsewhere = this.inputs(undefined, undefined, () => undefined);
      elsewhere.addressing = { ...addressing, isServed: false };
      return this.writeList(expression, target, this.environments, elsewhere);
    }
    if (!isList) return this.scratch;
    if (this.isSmall) return this.writeList(expression, target, this.environments, this.anywhere);
    // No procedure gives a Wasm global, so a location that reads one is listed whatever it costs.
    const listed = unit.spendOnList() || globals.length > 0 ? unit.environments : [];
    return this.writeList(expression, target, listed, { ...unit.inputsForTypes, place: () => undefined });
  }

  /** Where the memory starts. A small module has a list for each use, because readelf complains of shared ones. */
  locateMemory(): SectionWriter | number {
    if (!this.memoryNeedsFrame) {
      writeNativeLocation(this.scratch.truncate(), memoryStart, this.anywhere, BYTES);
      return this.scratch;
    }
    this.frameBoundCount++;
    const list = this.sharedMemoryList ?? this.writeList(memoryStart, BYTES, this.environments, this.anywhere);
    if (!this.isSmall) this.sharedMemoryList = list;
    return list;
  }

  environmentsOf(instances: Instance[]): Environment[] {
    return instances.flatMap((instance) => this.byInstance.get(instance) ?? []).sort(byStart);
  }

  private get environments(): Environment[] {
    if (!this.cachedEnvironments) {
      for (const instance of this.instances)
        this.byInstance.set(instance, environmentsOf(new InstancePlaces(instance, this.job)));
      this.cachedEnvironments = [...this.byInstance.values()].flat().sort(byStart);
    }
    return this.cachedEnvironments;
  }

  /** Whether a static in linear memory would call the unit's procedure in some frames, which LLDB cannot do. */
  get needsProcedure(): boolean {
    return this.memoryNeedsFrame && !this.job.addressing.isServed && !this.isSmall;
  }

  /** Whether every static can have a list over all the native code. */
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
      addressing: job.addressing,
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

/**
 * One output unit's statics. In a large module they list only the unit's own functions, while its budget lasts.
 * Elsewhere they call the unit's one DWARF procedure, which lists the memory's base for all the code.
 */
export class UnitStatics {
  /** For expressions that must hold in every frame, as those in types do. */
  inputsForTypes: Inputs;
  private cachedEnvironments: Environment[] | undefined = undefined;
  private listEntries = 0;

  constructor(
    readonly all: Statics,
    private readonly instances: Instance[],
  ) {
    this.inputsForTypes = all.anywhere;
  }

  get environments(): Environment[] {
    this.cachedEnvironments ??= this.all.environmentsOf(this.instances);
    return this.cachedEnvironments;
  }

  /** Writes the procedure, if one is needed, at this offset in the unit (DWARF 5, section 4.2). */
  writeMemoryProcedure(offset: number): void {
    const { job, memoryNeedsFrame, anywhere } = this.all;
    if (!memoryNeedsFrame || job.addressing.isServed) return;
    const bytes = new SectionWriter(6).u8(DW_OP.call4).u32(offset).u8(DW_OP.stack_value).view();
    const operations = [{ code: DW_OP.stack_value, first: 0, second: 0, start: 5, end: 6 }];
    this.inputsForTypes = { ...anywhere, memory: new Place('dwarf', 0, undefined, 0, 0n, { bytes, operations }) };
    job.output.entry(PROCEDURE).u32(this.all.locateMemory() as number);
  }

  locate(variable: Entry, expression: WasmExpression, target: Target): NativeLocation {
    return this.all.locate(variable, expression, target, this);
  }

  /** Counts one more list over the unit's functions, and says whether it is within the budget. */
  spendOnList(): boolean {
    this.listEntries += this.environments.length;
    return this.listEntries <= UNIT_BUDGET;
  }
}
