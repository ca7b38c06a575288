import { completeMap } from '../map/draft.js';
import type { OffsetMap } from '../map/types.js';
import { codeSha256 } from '../map/verify.js';
import { artifactError, ElfFile, isElf } from '../native/elf.js';
import { InputError } from '../read/errors.js';
import { coreModules, selectModule } from '../read/wasm/component.js';
import type { WasmModule } from '../read/wasm/module.js';
import type { AttachOptions, Derivation } from './adapter.js';
import { ENGINES } from './registry.js';

/** @internal */
export interface Derived extends Derivation {
  engine: string;
  modules: WasmModule[];
}

export interface DerivedMap {
  map: OffsetMap;
  /** The compiler that made the artifact: `wasmtime`, `wasm2c`, `wavm` or `llvm`. */
  engine: string;
  /** What the map lacks, and what would add it. */
  notes: string[];
}

export function moduleIndexOf(map: Pick<OffsetMap, 'module'>): number {
  return map.module?.index ?? 0;
}

/** @internal Finds the adapter for an artifact and has it derive the maps. */
export async function derive(wasm: Uint8Array, compiled: Uint8Array, options: AttachOptions): Promise<Derived> {
  const modules = coreModules(wasm);
  const artifact = { bytes: compiled, elf: isElf(compiled) ? new ElfFile(compiled) : undefined };
  if (options.map !== undefined) {
    const { deriveWithMap } = await import('./shared/own-map.js');
    return { ...deriveWithMap(artifact.elf ?? new ElfFile(compiled), options.map, options), engine: 'map', modules };
  }
  const offered = await Promise.all(Object.values(ENGINES).flatMap((engine) => engine.adapters?.() ?? []));
  const adapters = offered.flatMap((own) => own.adapters).sort((a, b) => Number(!b.guesses) - Number(!a.guesses));
  const adapter = adapters.find((candidate) => candidate.recognizes(artifact, options));
  if (!adapter) {
    const expected = adapters.map(({ accepts }) => accepts).join('; or ');
    throw artifactError(
      `not the output of a known compiler: expected ${expected}. ` +
        'For any other compiler, write an offset map and give it with --map',
    );
  }
  const derivation = await adapter.derive({ wasm, modules, artifact, options });
  return { ...derivation, engine: adapter.name, modules };
}

/** The offset map of what an ahead-of-time compiler made of a module. */
export async function deriveMap(
  wasm: Uint8Array,
  compiled: Uint8Array,
  options: AttachOptions = {},
): Promise<DerivedMap> {
  const module = selectModule(wasm, options.module);
  const { maps, modules, engine, notes } = await derive(wasm, compiled, { ...options, map: undefined });
  const map = maps.find((candidate) => modules[moduleIndexOf(candidate)].fileOffset === module.fileOffset);
  if (!map) throw new InputError('the module has no functions, so there is nothing to map');
  return { map: { ...completeMap(map), module: { ...map.module, codeSha256: codeSha256(module) } }, engine, notes };
}
