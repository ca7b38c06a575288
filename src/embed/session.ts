import { type InstanceMap, type OpenModule, openModule } from '../../transform/open-module.js';
import type { TransformOptions } from '../../transform/options.js';
import type { Report } from '../../transform/report.js';
import { type RegisteredImage, registerImage } from '../jit/register.js';
import type { MapFunction, MapInteger, MapStub } from '../map/types.js';

/** What one call added, less what has been removed since. It is one image. */
interface Batch {
  functions: MapFunction[];
  stubs: MapStub[];
  image: RegisteredImage;
}

const entryOf = (code: MapFunction | MapStub): bigint => BigInt(('partOf' in code && code.partOf) || code.address);

/** Keeps the debuggers' view of one module in step with a JIT that compiles, recompiles and discards its functions. */
export class JitSession implements Disposable {
  /** About the module's globals and types. */
  readonly report: Report;
  private module: OpenModule | undefined;
  private readonly globals: RegisteredImage;
  private readonly batchByEntry = new Map<bigint, Batch>();
  private readonly entriesByFunction = new Map<number, Set<bigint>>();

  constructor(module: Uint8Array, instance: InstanceMap, options: TransformOptions = {}) {
    this.module = openModule(module, instance, options);
    const { elf, report } = this.module.transformGlobals();
    this.report = report;
    this.globals = registerImage(elf);
  }

  /** Registers new code. Earlier copies of the same functions stay, unless they were entered at the same address. */
  add(functions: MapFunction[], stubs: MapStub[] = []): Report {
    return this.change(functions, stubs, () => []);
  }

  /** Registers new code, and removes every earlier copy of the same Wasm functions. */
  replace(functions: MapFunction[], stubs: MapStub[] = []): Report {
    return this.change(functions, stubs, () =>
      functions.flatMap(({ index }) => [...(this.entriesByFunction.get(index) ?? [])]),
    );
  }

  /** Removes the functions, with their cold parts, and the stubs that start at these addresses. */
  remove(addresses: MapInteger[]): void {
    this.forget(new Set(addresses.map(BigInt)));
  }

  /** Unregisters everything and lets go of the module. Later calls do nothing. */
  close(): void {
    for (const { image } of new Set(this.batchByEntry.values())) image.unregister();
    this.batchByEntry.clear();
    this.entriesByFunction.clear();
    this.globals.unregister();
    this.module = undefined;
  }

  [Symbol.dispose](): void {
    this.close();
  }

  private get open(): OpenModule {
    if (!this.module) throw new Error('the session is closed');
    return this.module;
  }

  /** Translates first, so that a bad map changes nothing. */
  private change(functions: MapFunction[], stubs: MapStub[], superseded: () => bigint[]): Report {
    const { elf, report } = this.open.transformFunctions(functions, stubs);
    const entries = [...functions, ...stubs].map(entryOf);
    this.forget(new Set([...entries, ...superseded()]));
    if (entries.length === 0) return report;
    const batch = { functions: [...functions], stubs: [...stubs], image: registerImage(elf) };
    for (const entry of entries) this.batchByEntry.set(entry, batch);
    for (const code of functions) {
      this.entriesByFunction.set(code.index, (this.entriesByFunction.get(code.index) ?? new Set()).add(entryOf(code)));
    }
    return report;
  }

  private forget(entries: Set<bigint>): void {
    const batches = new Set([...entries].flatMap((entry) => this.batchByEntry.get(entry) ?? []));
    for (const entry of entries) this.batchByEntry.delete(entry);
    const stays = (code: MapFunction | MapStub): boolean => !entries.has(entryOf(code));
    for (const batch of batches) {
      for (const code of batch.functions)
        if (!stays(code)) this.entriesByFunction.get(code.index)?.delete(entryOf(code));
      batch.functions = batch.functions.filter(stays);
      batch.stubs = batch.stubs.filter(stays);
      batch.image.unregister();
      if (batch.functions.length + batch.stubs.length === 0) continue;
      batch.image = registerImage(this.open.transformFunctions(batch.functions, batch.stubs).elf);
    }
  }
}
