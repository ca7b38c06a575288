import { hex, InputError } from '../../read/errors.js';
import type { CodeOffset } from '../../read/offsets.js';
import type { WasmModule } from '../../read/wasm/module.js';
import { quietly } from '../entries.js';
import { failIfStrict } from '../options.js';
import { Locator, type LookupOptions } from './locator.js';
import type { AddressKind, Lookup } from './types.js';

/** An address that is in a function fits its kind a little, and one that starts an instruction fits it well. */
const FIT = { none: 0, inside: 1, exact: 2 } as const;
/** Among kinds that fit equally well. Traps, profilers and disassemblers print file offsets. */
const PREFERENCE = ['native', 'file', 'code'] as const;

function placeOf(locator: Locator, kind: 'file' | 'code', address: number): [WasmModule, CodeOffset] {
  if (kind === 'code') return [locator.module, address];
  const module = locator.candidates.findLast(({ fileOffset }) => fileOffset <= address) ?? locator.candidates[0];
  if (!module) throw new InputError('the component has no core module');
  return [module, address - module.codeStart];
}

function fitOf(locator: Locator, kind: AddressKind, address: bigint): number {
  if (kind === 'native') return locator.nativeCodeAt(address) ? FIT.exact : FIT.none;
  const [module, offset] = quietly(() => placeOf(locator, kind, Number(address))) ?? [];
  if (offset === undefined || !module?.bodyAt(offset)) return FIT.none;
  return locator.startsOf(module).has(offset) ? FIT.exact : FIT.inside;
}

/** The kinds that fit the addresses best, in the order of preference. */
function likelyKinds(locator: Locator, addresses: bigint[]): AddressKind[] {
  const kinds = PREFERENCE.filter((kind) => kind !== 'native' || locator.map);
  const fits = kinds.map((kind) => addresses.reduce((sum, address) => sum + fitOf(locator, kind, address), 0));
  const best = Math.max(...fits);
  return best === FIT.none ? [kinds[0]] : kinds.filter((_, i) => fits[i] === best);
}

/** The source position and the chain of inlined calls of each address. All of them are taken to be of one kind. */
export function lookup(
  bytes: Uint8Array,
  addresses: readonly (number | bigint)[],
  options: LookupOptions = {},
): Lookup {
  if (options.kind === 'native' && !options.map) throw new InputError('native addresses need an offset map', 'map');
  const locator = new Locator(bytes, options);
  const exact = addresses.map(BigInt);
  const [kind, ...alternatives] = options.kind ? [options.kind] : likelyKinds(locator, exact);
  const results = exact.map((address) => ({
    address: hex(address),
    ...(kind === 'native'
      ? locator.atNativeAddress(address)
      : locator.atCodeOffset(...placeOf(locator, kind, Number(address)))),
  }));
  failIfStrict(locator.damage, options);
  return { kind, assumed: !options.kind, alternatives, results, damage: locator.damage };
}
