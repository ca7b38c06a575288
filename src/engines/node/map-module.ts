import { type Address, readBytes } from '../../jit/native.js';
import type { MapFunction, OffsetMap, ResultType } from '../../map/types.js';
import { floorIndex } from '../../read/search.js';
import type { WasmModule } from '../../read/wasm/module.js';
import { findJumpTables, jumpTableStubs } from './jump-tables.js';
import { globalPlaces, layout, memoryPlaces } from './layout.js';
import { type CompiledBody, FunctionMapper } from './map-function.js';
import type { MarkedCode } from './mark-module.js';
import { ARCH, FRAME_CONTEXT, findMarkers } from './processor.js';
import { findTrapSites } from './traps.js';
import type { CodeObject } from './v8.js';

/** Finds the module's functions among V8's code, each by its first marker. */
export function identify(objects: CodeObject[], { bodies, tag }: MarkedCode): CompiledBody[] {
  const firstConstants = bodies.map((body) => body.firstConstant);
  return objects.flatMap((object) => {
    const code = readBytes(object.address, object.size);
    const found = findMarkers(code, tag);
    const marked = bodies[floorIndex(firstConstants, found[1])];
    return marked && marked.firstConstant === found[1] ? { marked, object, code, found } : [];
  });
}

/** With `manyInstances`, each frame names its own instance. The caller adds the `context` for other frames. */
export function mapModule(
  module: WasmModule,
  bodies: CompiledBody[],
  manyInstances: boolean,
): { map: OffsetMap; traps: Address[] } {
  const first = bodies.find(({ marked }) => marked.body === module.bodies[0]);
  const tables = findJumpTables(
    bodies.map(({ object }) => object.address),
    first?.object.address ?? 0,
  );
  const traps: Address[] = [];
  const functions = bodies.map((body): MapFunction => {
    const mapper = new FunctionMapper(body, findTrapSites(body.object, body.code, tables));
    if (!layout) return mapper.entry();
    for (const address of mapper.trapAddresses) traps.push(address);
    const values = mapper.values();
    if (manyInstances)
      values.push({ context: true, from: mapper.firstMarker, to: body.code.length, at: FRAME_CONTEXT });
    return { ...mapper.entry(), values };
  });
  const abiResults: ResultType[] = ['i32', 'i64'];
  if (bodies.every(({ marked }) => marked.returnsFloatAsC)) abiResults.push('f32', 'f64', 'v128');
  const places = layout && {
    memories: memoryPlaces(module, layout),
    globals: globalPlaces(module, layout),
    abiResults,
  };
  return { map: { version: 1, arch: ARCH.map, ...places, functions, stubs: tables.flatMap(jumpTableStubs) }, traps };
}
