import { InputError, unlessDamaged } from '../errors.js';
import { type Resolver, requestFile } from '../resolver.js';
import { coreModules } from '../wasm/component.js';
import type { WasmModule } from '../wasm/module.js';

function differ(a?: Uint8Array, b?: Uint8Array): boolean {
  if (!a?.length || !b?.length) return false;
  return a.length !== b.length || a.some((byte, at) => byte !== b[at]);
}

/** The code is compared too, where the debug file kept it: a rewriter may carry a `build_id` over to other code. */
function objection(module: WasmModule, candidate: WasmModule): string | undefined {
  if (!candidate.custom('.debug_info')) return 'it holds no DWARF';
  if (differ(module.custom('build_id'), candidate.custom('build_id'))) return 'its build_id is that of another build';
  return differ(module.code, candidate.code) ? 'its code is that of another build' : undefined;
}

function companionIn(bytes: Uint8Array, module: WasmModule): WasmModule {
  const candidates = coreModules(bytes);
  const companion = candidates.find((candidate) => !objection(module, candidate));
  if (companion) return companion;
  throw new InputError((candidates.length === 1 && objection(module, candidates[0])) || 'it describes other modules');
}

/** The module that holds this one's DWARF, if it names one or the resolver has one. Throws why it cannot be used. */
export function findCompanion(module: WasmModule, name: string, resolve?: Resolver): WasmModule | undefined {
  const matches = (bytes: Uint8Array): boolean => Boolean(unlessDamaged(() => companionIn(bytes, module)));
  const bytes = requestFile(resolve, { kind: 'external', name, matches })?.bytes;
  if (!bytes && name) throw new InputError('not found');
  return bytes && companionIn(bytes, module);
}
