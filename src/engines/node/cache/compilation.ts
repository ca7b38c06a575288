import { basename } from 'node:path';
import type { WasmModule } from '../../../read/wasm/module.js';
import { cacheKey, readCache, renameFolder, writeCache } from '../../../system/cache.js';
import { ConsultedFiles } from '../../../system/consulted-files.js';
import type { MarkedCode } from '../mark-module.js';
import type { MovableImage } from './movable-image.js';

/** One unit's part of a `Compilation`. */
export interface KeptUnit {
  key: string;
  /** As in its `UnitKey`, but the `fields` count from the start of their marked body. */
  statics: number[];
  fields: Int32Array;
  /** The positions of its bodies. */
  bodies: number[];
  /** Where it is in `.debug_info`. */
  info: [start: number, end: number];
  /** By section, which of the sites are its own. */
  sites: Record<string, [first: number, end: number]>;
  /** How many bytes it added to the other sections. */
  size: number;
}

/** All that is worked out for a module. No address of a process is in it. */
export interface Compilation {
  code: MarkedCode;
  /** The machine code that the rest holds for: see `MachineCode`. */
  shapes: Int32Array;
  stubShapes: string;
  /** At made-up addresses, as the image is. */
  traps: Float64Array;
  image: MovableImage;
  /** Those that another build of the module could take over. */
  units: KeptUnit[];
  /** `Demand.globals`. */
  globals: number[];
  notes: string[];
  warnings: string[];
}

/** What a module's entry in the cache rests on, besides its bytes and the options. */
export interface Origin {
  /** Its `resolve` is that of the options. */
  files: ConsultedFiles;
  /** What was compiled from this path before may have some of the same units. */
  modulePath?: string;
  /** The session's own folder, where a listing may lie. */
  scratch?: string;
}

type Entry = Compilation & { folder: string };

/** A module's place in the cache. */
export class CompilationCache {
  private readonly key: string;
  private readonly latestKey: string;
  private readonly folder: string;

  /** `settings` is all else that marking, V8's code and the translation depend on. */
  constructor(
    module: WasmModule,
    private readonly origin: Origin,
    settings: string,
    listing: unknown,
  ) {
    // The folder has another name in each session, of the same length.
    this.folder = basename(origin.scratch ?? '');
    const text = JSON.stringify(listing ?? null).replaceAll(this.folder, '');
    this.key = cacheKey('compilation', module.bytes, module.fileOffset, settings, text, this.folder.length);
    this.latestKey = cacheKey('latest compilation', origin.modulePath, settings);
  }

  /** Of these very bytes. */
  exact(): Compilation | undefined {
    const entry = this.origin.files.read<Entry>(this.key);
    if (entry) for (const { bytes } of entry.image.sections) renameFolder(bytes, entry.folder, this.folder);
    return entry;
  }

  /** Of what was at the module's path before. */
  latest(): Compilation | undefined {
    const key = this.origin.modulePath && readCache<string>(this.latestKey);
    return key ? ConsultedFiles.readUnchecked(key) : undefined;
  }

  keep(compilation: Compilation): void {
    this.origin.files.write(this.key, { ...compilation, folder: this.folder });
    if (this.origin.modulePath && compilation.units.length > 0) writeCache(this.latestKey, this.key);
  }
}
