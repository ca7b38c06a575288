import { DW_TAG } from '../src/read/dwarf/constants.js';
import { type DebugInfo, fromFile, type LoadOptions, loadDebugInfo, namedFile } from '../src/read/dwarf/load.js';
import type { Unit } from '../src/read/dwarf/unit.js';
import { InputError, unlessDamaged } from '../src/read/errors.js';
import { type ResolvedFile, type Resolver, requestFile } from '../src/read/resolver.js';
import { readSourceMap } from '../src/read/source-map.js';
import type { Body, WasmModule } from '../src/read/wasm/module.js';
import type { TransformOptions } from './options.js';
import { unitFromListing } from './synthetic/from-listing.js';
import { unitFromSourceMap } from './synthetic/from-source-map.js';
import { synthesize } from './synthetic/unit.js';

function dataOf(url: string): ResolvedFile {
  const [, data] = /^data:[^,]*;base64,([A-Za-z\d+/]*)=*$/.exec(url) ?? [];
  if (data === undefined || data.length % 4 === 1) throw new InputError('it is not in base64');
  return { bytes: Uint8Array.from(atob(data), (char) => char.charCodeAt(0)) };
}

function sourceMapUnits(module: WasmModule, url: string, resolve?: Resolver): Unit[] {
  const inline = url.startsWith('data:');
  const file =
    requestFile(resolve, { kind: 'source-map', name: inline ? '' : url }) ?? (inline ? dataOf(url) : undefined);
  if (!file && url) throw new InputError('not found');
  if (!file) return [];
  return synthesize(module, unitFromSourceMap(module, readSourceMap(file.bytes, file.path)));
}

/** A skeleton has lines for its functions but no entries, so its own ranges count. */
function functionRanges(unit: Unit): number[] {
  const { count, tags } = unit.entries;
  if (count === 1) return unit.root.ranges();
  const ranges: number[][] = [];
  for (let index = 0; index < count; index++) {
    if (tags[index] === DW_TAG.subprogram) ranges.push(unit.entry(index).ranges());
  }
  return ranges.flat();
}

/** The bodies of which the units say nothing. */
export function undescribedBodies(module: WasmModule, units: Unit[]): Set<Body> {
  const bodies = new Set(module.bodies);
  for (const unit of units) {
    const ranges = unlessDamaged(() => functionRanges(unit)) ?? [];
    for (let i = 0; i < ranges.length; i += 2) {
      // Old producers start a function at its size field, which is in no body.
      let body = module.bodyAt(ranges[i]) ?? module.bodyAt(ranges[i + 1] - 1);
      for (; body && body.start < ranges[i + 1] && bodies.delete(body); body = module.body(body.index + 1));
    }
  }
  return bodies;
}

/** All that is known of a module's source, as DWARF: what it has, else its source map; then the listing. */
export function describeModule(module: WasmModule, options: TransformOptions & LoadOptions = {}): DebugInfo {
  const { units, problems, warnings } = loadDebugInfo(module, options);
  const { listing, resolve } = options;
  if (units.length === 0) {
    const url = namedFile(module, 'sourceMappingURL', problems);
    units.push(
      ...(fromFile(url.replace(/^data:.*/s, '') || 'the source map', problems, () =>
        sourceMapUnits(module, url, resolve),
      ) ?? []),
    );
  }
  if (listing) {
    const listed = (): Unit[] => synthesize(module, unitFromListing(module, listing, undescribedBodies(module, units)));
    units.push(...(fromFile(listing.path, problems, listed) ?? []));
  }
  return { units, problems, warnings };
}
