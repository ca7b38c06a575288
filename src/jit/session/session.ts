import { randomUUID } from 'node:crypto';
import { isMainThread } from 'node:worker_threads';
import { type InstanceMap, ModuleImages, type OpenOptions } from '../../../transform/open-module.js';
import { mergeReports, type Report } from '../../../transform/report.js';
import type { MapFunction, MapStub } from '../../map/types.js';
import { announceToPerf } from '../announce-perf.js';
import type { RegisterOptions } from '../register.js';
import { CodeIndex } from './code-index.js';
import { type Host, thisProcess } from './host.js';
import { indexOf, joined, parked, partsOf, type Routine, routinesOf } from './routine.js';

export interface JitSessionOptions extends OpenOptions, RegisterOptions {
  /**
   * Another process than this one. All of a thread's sessions have the same.
   * @internal
   */
  host?: Host;
}

type RegisteredImage = ReturnType<Host['register']>;

interface Image {
  routines: Routine[];
  registered: RegisteredImage;
}

/** Removing a routine translates the rest of its image again, so a large batch is split. */
const ROUTINES_PER_IMAGE = 64;

/** This thread's open sessions. */
const sessions = new Set<JitSession>();

/**
 * Keeps the debuggers' view of one module in step with a JIT that compiles, recompiles and discards its functions.
 *
 * GDB looks at its breakpoints again only when an image arrives, and disables those that it then cannot place. So
 * each image that goes is followed by exactly one that comes, and a function's last copy stays known, parked.
 */
export class JitSession implements Disposable {
  /** About the module's globals and types. */
  readonly report: Report;
  #module: ModuleImages | undefined;
  #globals: RegisteredImage;
  readonly #options: JitSessionOptions;
  readonly #host: Host;
  readonly #names: Set<string>;
  /** The names that another of this thread's sessions has too. */
  #sharedNames = new Set<string>();
  #code = new CodeIndex<Routine>();
  readonly #images = new Map<Routine, Image>();
  readonly #copies = new Map<number | undefined, Set<Routine>>();

  constructor(module: Uint8Array, instance: InstanceMap, options: JitSessionOptions = {}) {
    this.#options = { ...options, shared: options.shared ?? !isMainThread };
    this.#host = options.host ?? thisProcess;
    this.#module = new ModuleImages(module, instance, { ...options, sharedNames: () => this.#sharing() }, randomUUID());
    this.#names = this.#module.globalNames;
    this.#sharedNames = this.#findSharedNames();
    const { elf, report } = this.#module.transformGlobals();
    this.report = report;
    this.#globals = this.#host.register(elf);
    sessions.add(this);
    JitSession.#reshare();
  }

  /** Registers new code. Earlier copies of the same functions stay, unless the new code lies where they did. */
  add(functions: MapFunction[], stubs: MapStub[] = []): Report {
    return this.#change(functions, stubs, ({ parking }) => parking !== undefined);
  }

  /** Registers new code, and removes every earlier copy of the same Wasm functions. */
  replace(functions: MapFunction[], stubs: MapStub[] = []): Report {
    return this.#change(functions, stubs, () => true);
  }

  /** Removes the functions, with their cold parts, and the stubs at these addresses. Call it before freeing them. */
  remove(addresses: (number | bigint | string)[]): void {
    this.#evict(addresses.flatMap((address) => this.#code.overlapping(Number(address), 1)));
  }

  /** Unregisters everything and lets go of the module. Later calls do nothing. */
  close(): void {
    if (!sessions.delete(this)) return;
    for (const { registered } of new Set(this.#images.values())) registered.unregister();
    this.#globals.unregister();
    if (this.#host.isDebugged()) this.#refreshBreakpoints();
    for (const { parking } of this.#images.keys()) if (parking) this.#host.release(parking.address, parking.size);
    this.#images.clear();
    this.#copies.clear();
    this.#code = new CodeIndex();
    this.#module = undefined;
    JitSession.#reshare();
  }

  [Symbol.dispose](): void {
    this.close();
  }

  get #open(): ModuleImages {
    if (!this.#module) throw new Error('the session is closed');
    return this.#module;
  }

  /** Translates first, so that a bad map changes nothing. */
  #change(functions: MapFunction[], stubs: MapStub[], isSuperseded: (copy: Routine) => boolean): Report {
    const routines = routinesOf(this.#open.check(functions, stubs));
    const translations = Array.from({ length: Math.ceil(routines.length / ROUTINES_PER_IMAGE) }, (_, i) => {
      const members = routines.slice(i * ROUTINES_PER_IMAGE, (i + 1) * ROUTINES_PER_IMAGE);
      return { members, ...this.#open.translate(joined(members)) };
    });
    const parts = routines.flatMap(partsOf);
    this.#evict(parts.flatMap(({ address, size }) => this.#code.overlapping(Number(address), size)));
    const earlier = routines.flatMap((routine) => [...this.#copiesOf(routine)].filter(isSuperseded));
    for (const { members, elf } of translations) {
      this.#register(members, elf);
      for (const routine of members) this.#enter(routine);
    }
    this.#evict(earlier);
    const { perf } = this.#options;
    if (perf) for (const { elf } of translations) announceToPerf(elf, perf);
    return translations.length === 1 ? translations[0].report : mergeReports(translations.map(({ report }) => report));
  }

  #evict(routines: Routine[]): void {
    if (routines.length === 0) return;
    const leaving = new Set(routines);
    const isDebugged = this.#host.isDebugged();
    for (const image of new Set(routines.map((routine) => this.#images.get(routine) as Image))) {
      const staying = image.routines.filter((routine) => !leaving.has(routine));
      const gone = image.routines.filter((routine) => leaving.has(routine));
      for (const routine of gone) {
        this.#leave(routine);
        if (!isDebugged || routine.functions.length === 0 || this.#copiesOf(routine).size > 0) continue;
        const moved = parked(routine, this.#host);
        if (moved) staying.push(this.#enter(moved));
      }
      if (staying.length > 0) this.#retranslate(image, staying);
      else {
        image.registered.unregister();
        if (isDebugged) this.#refreshBreakpoints();
      }
      for (const { parking } of gone) if (parking) this.#host.release(parking.address, parking.size);
    }
  }

  #retranslate(image: Image, routines: Routine[]): void {
    const { elf } = this.#open.translate(joined(routines));
    image.registered.unregister();
    this.#register(routines, elf);
  }

  /** Else GDB would leave its breakpoint instructions in memory that the JIT is about to use again. */
  #refreshBreakpoints(): void {
    this.#host.register(this.#open.translate(joined([])).elf).unregister();
  }

  #register(routines: Routine[], elf: Uint8Array): void {
    const image = { routines, registered: this.#host.register(elf) };
    for (const routine of routines) this.#images.set(routine, image);
  }

  #copiesOf(routine: Routine): Set<Routine> {
    return this.#copies.get(indexOf(routine)) ?? new Set();
  }

  #enter(routine: Routine): Routine {
    if (!routine.parking) for (const part of partsOf(routine)) this.#code.add(part, routine);
    if (routine.functions.length > 0) this.#copies.set(indexOf(routine), this.#copiesOf(routine).add(routine));
    return routine;
  }

  #leave(routine: Routine): void {
    if (!routine.parking) for (const part of partsOf(routine)) this.#code.delete(part);
    const copies = this.#copiesOf(routine);
    copies.delete(routine);
    if (copies.size === 0) this.#copies.delete(indexOf(routine));
    this.#images.delete(routine);
  }

  #sharing(): ((name: string) => boolean) | undefined {
    if (this.#options.shared) return () => true;
    return this.#sharedNames.size > 0 ? (name) => this.#sharedNames.has(name) : undefined;
  }

  #findSharedNames(): Set<string> {
    const others = this.#options.shared ? [] : [...sessions].filter((other) => other !== this);
    // The relay serves one memory at a time, so no global may be read from another module's frames.
    if (this.#options.addresses === 'guest' && others.length > 0) return this.#names;
    return new Set([...this.#names].filter((name) => others.some((other) => other.#names.has(name))));
  }

  /** After one session has opened or closed, translates again those whose shared names have changed. */
  static #reshare(): void {
    for (const session of sessions) {
      const names = session.#findSharedNames();
      if (names.size === session.#sharedNames.size) continue;
      session.#sharedNames = names;
      const { elf } = session.#open.transformGlobals();
      session.#globals.unregister();
      session.#globals = session.#host.register(elf);
      for (const image of new Set(session.#images.values())) session.#retranslate(image, image.routines);
    }
  }
}
