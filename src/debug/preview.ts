// An engine loads the guest only when it runs. Until then the debugger gets a preview: the same functions, lines and
// types, at made-up addresses. It costs a translation, so it is made when a command first needs it.
import { once } from 'node:events';
import { closeSync, openSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { basename, join } from 'node:path';
import { Worker } from 'node:worker_threads';
import type { TransformOptions } from '../../transform/options.js';
import { translateImage } from '../../transform/transform.js';
import { Translator } from '../../transform/translator.js';
import { packColumns } from '../map/packed.js';
import { parseMap } from '../map/parse.js';
import type { Architecture, MapFunction } from '../map/types.js';
import { DW_TAG } from '../read/dwarf/constants.js';
import type { Unit } from '../read/dwarf/unit.js';
import { unlessDamaged } from '../read/errors.js';
import { InstructionReader } from '../read/wasm/instructions.js';
import type { Body, WasmModule } from '../read/wasm/module.js';
import { functionNames } from '../read/wat/identifiers.js';
import { cacheKey, renameFolder } from '../system/cache.js';
import type { ConsultedFiles } from '../system/consulted-files.js';
import type { FileSearch } from '../system/file-resolver.js';
import { clearProgress, PATIENCE_MS, showProgress } from '../system/progress.js';

/** No process has memory there. */
const FIRST_ADDRESS = 2 ** 48;
const FILE_ROOM = 2 ** 32;
/** Below this many bytes of code, the preview is quick enough to be made before the first prompt. */
const SMALL_CODE = 100_000;

/** Each instruction stands for itself. */
function identity(module: WasmModule, body: Body, position: number): MapFunction {
  const wasm: number[] = [body.start];
  for (const reader = new InstructionReader(module, body); reader.next(); ) wasm.push(reader.offset);
  const native = wasm.map((offset) => offset - body.start);
  const address = FIRST_ADDRESS + position * FILE_ROOM + module.codeStart + body.start;
  return { index: body.index, address, size: body.end - body.start, offsets: packColumns(native, wasm) };
}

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
  private written?: string[];
  private pending?: Promise<string[]>;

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
  images(): string[] {
    this.written ??= this.write();
    return this.written;
  }

  /** The same from another thread, if it takes long, so that this one can serve `break` and `run` meanwhile. */
  async imagesLater(): Promise<string[]> {
    if (this.isSmall || this.written) return this.images();
    this.pending ??= this.writeInThread();
    return this.pending;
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

  private write(): string[] {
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
      kept = { folder, images: this.modules.map((module) => this.translate(module)) };
      files.write(key, kept);
    }
    return kept.images.flatMap((image, index) => {
      const path = join(this.folder, `preview-${this.position}-${index}.debug`);
      if (image) writeFileSync(path, renameFolder(image, kept.folder, folder));
      return image ? [path] : [];
    });
  }

  private translate(module: WasmModule): Uint8Array | undefined {
    // With neighbours, a global needs a frame. Otherwise it would be read from whatever the host has at its address.
    const options = { ...this.options, strict: false, addresses: 'guest', hasNeighbours: true } as const;
    // The engine meets the same damage, and reports it.
    return unlessDamaged(() => {
      const functions = module.bodies.map((body) => identity(module, body, this.position));
      return translateImage(new Translator(module, options), parseMap({ version: 1, arch: this.arch, functions })).elf;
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
