// An engine loads the guest only when it runs. Until then the debugger gets a preview: the same functions, lines and
// types, at made-up addresses. It costs a translation, so it is made when a command first needs it.
import { once } from 'node:events';
import { closeSync, openSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { basename, join } from 'node:path';
import { Worker } from 'node:worker_threads';
import type { TransformOptions } from '../../transform/options.js';
import type { Architecture } from '../map/types.js';
import { DW_TAG } from '../read/dwarf/constants.js';
import type { Unit } from '../read/dwarf/unit.js';
import { unlessDamaged } from '../read/errors.js';
import type { WasmModule } from '../read/wasm/module.js';
import { functionNames } from '../read/wat/identifiers.js';
import { cacheKey, renameFolder } from '../system/cache.js';
import type { ConsultedFiles } from '../system/consulted-files.js';
import type { FileSearch } from '../system/file-resolver.js';
import { clearProgress, PATIENCE_MS, showProgress } from '../system/progress.js';

/** Below this many bytes of code, the preview is quick enough to be made before the first prompt. */
const SMALL_CODE = 100_000;

function namesIn(unit: Unit): string[] {
  const names = (unit.skeleton ?? unit).lineHeader?.files.map((file) => basename(file?.name ?? '')) ?? [];
  const { count, tags } = unit.entries;
  for (let index = 0; index < count; index++) {
    // A template's name is given without its arguments.
    if (tags[index] === DW_TAG.subprogram) names.push(unit.entry(index).name?.split('<')[0] ?? '');
  }
  return names;
}

/** Of the functions and the source files. */
export function knownNames(modules: WasmModule[], units: Unit[], hasListing: boolean): string[] {
  const functions = modules.flatMap((module) => module.bodies.map(({ index }) => module.functionName(index)));
  const listed = hasListing ? modules.flatMap((module) => functionNames(module)) : [];
  return [...new Set([...functions, ...listed, ...units.flatMap((unit) => unlessDamaged(() => namesIn(unit)) ?? [])])];
}

/** What is known of the modules already. */
interface Known {
  names: string[];
  /** Names them, with their options, in the cache. */
  key: string;
  files: ConsultedFiles;
  /** Where the `files` are looked for. */
  search: FileSearch;
}

/** A `Preview` as plain data, for `preview-thread.ts`. */
export interface PreviewTask extends Pick<Known, 'key' | 'search'> {
  modules: Pick<WasmModule, 'bytes' | 'fileOffset'>[];
  options: TransformOptions;
  arch: Architecture;
  folder: string;
  position: number;
}

export const areSmall = (modules: WasmModule[]): boolean =>
  modules.reduce((sum, { code }) => sum + code.length, 0) < SMALL_CODE;

/** Of one file, or of several. */
export type Previews = Pick<Preview, 'isSmall' | 'images' | 'imagesLater' | 'names'>;

export class Preview {
  private written?: Promise<string[]>;

  constructor(
    private readonly modules: WasmModule[],
    private readonly options: TransformOptions,
    private readonly arch: Architecture,
    private readonly folder: string,
    private readonly known: Known,
    /** Of the modules' file, among an application's. */
    private readonly position: number = 0,
  ) {}

  get isSmall(): boolean {
    return areSmall(this.modules);
  }

  /** The paths of an ELF file for each module. */
  images(): Promise<string[]> {
    this.written ??= this.write();
    return this.written;
  }

  /** The same from another thread, if it takes long, so that this one can serve `break` and `run` meanwhile. */
  imagesLater(): Promise<string[]> {
    this.written ??= this.isSmall ? this.write() : this.writeInThread();
    return this.written;
  }

  /** For a check of spelling. */
  names(): string[] {
    const { listing } = this.options;
    return listing ? [...this.known.names, basename(listing.path)] : this.known.names;
  }

  private async writeInThread(): Promise<string[]> {
    const { arch, folder, position } = this;
    const { key, search } = this.known;
    const modules = this.modules.map(({ bytes, fileOffset }) => ({ bytes, fileOffset }));
    const options = { ...this.options, resolve: undefined, onProgress: undefined };
    const workerData: PreviewTask = { modules, options, arch, folder, position, key, search };
    const thread = new Worker(new URL('preview-thread.js', import.meta.url), { workerData });
    const answer = once(thread, 'message');
    // The session's end does not wait for it.
    thread.unref();
    return (await answer)[0];
  }

  private async write(): Promise<string[]> {
    const { files } = this.known;
    const folder = basename(this.folder);
    const key = cacheKey(
      'preview',
      this.known.key,
      this.arch,
      this.position,
      this.options.listing?.path.replace(folder, ''),
    );
    let kept = files.read<{ folder: string; images: (Uint8Array | undefined)[] }>(key);
    if (!kept) {
      const { previewImage } = await import('./preview-image.js');
      kept = {
        folder,
        images: this.modules.map((module) => previewImage(module, this.options, this.arch, this.position)),
      };
      files.write(key, kept);
    }
    return kept.images.flatMap((image, index) => {
      const path = join(this.folder, `preview-${this.position}-${index}.debug`);
      if (image) writeFileSync(path, renameFolder(image, kept.folder, folder));
      return image ? [path] : [];
    });
  }
}

async function answer(preview: Previews, question: string): Promise<string[]> {
  if (question === 'names') return preview.names();
  const timer = question === 'idle' ? undefined : setTimeout(showProgress, PATIENCE_MS, 'translating the symbols');
  try {
    return await preview.imagesLater();
  } finally {
    clearTimeout(timer);
    clearProgress();
  }
}

/** Answers `debugger/redwarf_preview.py` on a Unix socket in a private folder. */
export async function servePreview(preview: Previews, folder: string): Promise<{ socket: string; close: () => void }> {
  // A socket's path has at most 107 bytes.
  const descriptor = openSync(folder, 'r');
  const socket = `/proc/${process.pid}/fd/${descriptor}/preview`;
  const server = createServer((client) => {
    client.on('error', () => {});
    client.once('data', async (question) => client.end(JSON.stringify(await answer(preview, String(question)))));
  });
  await once(server.listen(socket), 'listening');
  const close = (): void => {
    server.close();
    closeSync(descriptor);
  };
  return { socket, close };
}
