// The modules that pages compile.
import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describeModule } from '../../../../../transform/describe.js';
import type { TransformOptions } from '../../../../../transform/options.js';
import { ByteWriter } from '../../../../../writer/bytes.js';
import type { DebugInfo } from '../../../../read/dwarf/load.js';
import { tolerate } from '../../../../read/errors.js';
import { printable } from '../../../../read/printable.js';
import { WasmModule } from '../../../../read/wasm/module.js';
import { SECTION } from '../../../../read/wasm/sections.js';
import { fileResolver } from '../../../../system/file-resolver.js';
import { writeSized } from '../../../../wasm/edit-module.js';
import type { LaunchRequest } from '../../../engine.js';
import { debugHint } from '../../../shared/debug-hint.js';
import type { MachineImage } from '../../../shared/machine/machine.js';
import { describe } from '../../image.js';
import { instrument } from '../../instrument.js';
import { ADDED } from '../../names.js';
import { writeName } from '../../rewrite/additions.js';
import { importChannel } from '../../rewrite/channel.js';
import { companionModule } from '../../rewrite/stores.js';

type Store = 'memory' | 'companion';

interface Known {
  module: WasmModule;
  debugInfo: DebugInfo;
  instrumented: Partial<Record<Store, Uint8Array>>;
}

const EMPTY_MODULE = Uint8Array.of(0, 0x61, 0x73, 0x6d, 1, 0, 0, 0);

const digest = (bytes: Uint8Array): string => createHash('sha256').update(bytes).digest('hex');
const say = (message: string): void => console.error(`redwarf: ${printable(message)}`);

/** Packages and build caches, such as Cargo's `target`, hold many modules that no page loads. */
function* modulesIn(folder: string): Generator<string> {
  for (const entry of readdirSync(folder, { withFileTypes: true })) {
    const path = join(folder, entry.name);
    if (entry.isFile() && /(?<!\.debug)\.wasm$/.test(entry.name)) yield path;
    const isSkipped = /^(\.|node_modules$)/.test(entry.name) || existsSync(join(path, 'CACHEDIR.TAG'));
    if (entry.isDirectory() && !isSkipped) yield* modulesIn(path);
  }
}

/** The companion travels in a custom section, as a compiled module may be sent to another worker. */
function withCompanion(bytes: Uint8Array): Uint8Array {
  const section = writeName(new ByteWriter(), ADDED.store).bytes(companionModule());
  return writeSized(new ByteWriter().bytes(bytes).u8(SECTION.custom), section.view()).view();
}

export class PageModules {
  /** It grows as pages bring more. */
  readonly images: MachineImage[] = [];
  /** By digest. Those that run as they are have no value. */
  private readonly known = new Map<string, Known | undefined>();
  /** Where a module was served from, so that its debug files can be found. */
  private readonly paths = new Map<string, string>();

  constructor(private readonly request: Pick<LaunchRequest, 'options' | 'search'>) {}

  /** The debugger then knows their functions before any page is open. */
  readFolder(folder: string): void {
    for (const path of modulesIn(folder)) {
      const bytes = readFileSync(path);
      this.noteFile(path, bytes);
      this.learn(bytes);
    }
    // A debugger starts with some program.
    if (this.images.length === 0)
      this.add(new WasmModule(EMPTY_MODULE), { units: [], problems: [], warnings: [] }, this.request.options);
  }

  noteFile(path: string, bytes: Uint8Array): void {
    this.paths.set(digest(bytes), path);
  }

  /** Gives nothing for a module that is to run as it is. */
  instrumented(bytes: Uint8Array, store: Store): Uint8Array | undefined {
    const known = this.learn(bytes);
    if (!known) return undefined;
    const { module, debugInfo, instrumented } = known;
    if (store === 'companion')
      instrumented.companion ??= withCompanion(instrument(module, debugInfo, { store, channel: importChannel }).bytes);
    return instrumented[store];
  }

  private learn(bytes: Uint8Array): Known | undefined {
    const key = digest(bytes);
    if (!this.known.has(key)) {
      const path = this.paths.get(key);
      const refuse = ({ message }: Error): void => say(`${path ?? 'a module'} will not be debugged: ${message}`);
      this.known.set(
        key,
        tolerate(() => this.translate(new WasmModule(bytes), path), refuse),
      );
    }
    return this.known.get(key);
  }

  private translate(module: WasmModule, modulePath?: string): Known | undefined {
    const options = { ...this.request.options, resolve: fileResolver({ ...this.request.search, modulePath }) };
    const debugInfo = describeModule(module, options);
    if (debugInfo.units.length === 0) {
      say(debugHint(module, modulePath));
      return undefined;
    }
    return this.add(module, debugInfo, options, modulePath);
  }

  private add(module: WasmModule, debugInfo: DebugInfo, options: TransformOptions, name?: string): Known {
    const { bytes, layout } = instrument(module, debugInfo, { store: 'memory', channel: importChannel });
    this.images.push({ ...describe(module, debugInfo, layout, options, this.images), name });
    return { module, debugInfo, instrumented: { memory: bytes } };
  }
}
