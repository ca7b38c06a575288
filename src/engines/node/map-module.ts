import type { Address } from '../../jit/native.js';
import { type DraftFunction, DraftOffsets } from '../../map/draft.js';
import { parseMap } from '../../map/parse.js';
import type { ParsedMap } from '../../map/parsed.js';
import type { MapValueRange, OffsetMap, ResultType } from '../../map/types.js';
import type { WasmModule } from '../../read/wasm/module.js';
import { inSlot, SLOT } from './cache/movable-image.js';
import { globalPlaces, layout, memoryPlaces } from './layout.js';
import type { CompiledBody, MachineCode } from './machine-code.js';
import { FunctionMapper } from './map-function.js';
import { type MarkedModule, returnsFloatsAsC } from './mark-module.js';
import { ARCH, FRAME_CONTEXT, frameRows } from './processor.js';
import { cellContext } from './sole-instance.js';
import { findTrapSites } from './traps.js';
import { codeOf } from './v8.js';

const NO_OFFSETS = new DraftOffsets([], []);

export function instancePlaces(module: WasmModule): Pick<OffsetMap, 'memories' | 'globals'> {
  return layout ? { memories: memoryPlaces(module, layout), globals: globalPlaces(module, layout) } : {};
}

/** How a location gets to the instance and its memory. */
interface Routes {
  /** Each frame names its own instance. */
  manyInstances: boolean;
  /** The memory record stands for the memory. */
  hasOnlyRecord: boolean;
}

export const stubSlot = ({ bodies }: WasmModule, position: number): number => SLOT.firstBody + bodies.length + position;

/**
 * The map and the trap sites, at made-up addresses. A body that was marked before has its DWARF already, and gets only
 * what the whole image needs. It uses `marked.fresh` up.
 */
export function mapModule(
  module: WasmModule,
  marked: MarkedModule,
  machine: MachineCode,
  { manyInstances, hasOnlyRecord }: Routes,
  onProgress?: (step: string, fraction: number) => void,
): { map: ParsedMap; traps: Address[] } {
  const traps: Address[] = [];
  const draft = (compiled: CompiledBody): DraftFunction => {
    const { body, position, object, entry } = compiled;
    const code = codeOf(object);
    const address = inSlot(SLOT.firstBody + position);
    const fresh = marked.fresh.get(body);
    marked.fresh.delete(body);
    const mapper = fresh && new FunctionMapper(fresh, compiled, code, findTrapSites(object, code, machine.tables));
    const values: MapValueRange[] = (layout && mapper?.values()) ?? [];
    if (layout) for (const [native] of mapper?.traps ?? []) traps.push(address + native);
    if (layout && manyInstances) values.push({ context: true, from: entry, to: object.size, at: FRAME_CONTEXT });
    const offsets = mapper?.offsets ?? NO_OFFSETS;
    return { index: body.index, address, size: object.size, offsets, frame: frameRows(code), values };
  };
  function* functions(): Iterable<DraftFunction> {
    for (const compiled of machine.bodies.toSorted((a, b) => a.position - b.position)) {
      onProgress?.('reading the machine code', compiled.body.start / module.code.length);
      yield draft(compiled);
    }
  }
  const abiResults: ResultType[] = ['i32', 'i64'];
  if (returnsFloatsAsC(marked.code)) abiResults.push('f32', 'f64', 'v128');
  const checked = layout && { ...instancePlaces(module), abiResults, context: cellContext(inSlot(SLOT.cell), layout) };
  if (checked && hasOnlyRecord) checked.memories = [{ base: { address: inSlot(SLOT.memoryRecord) } }];
  const stubs = machine.stubs.map((stub, position) => ({ ...stub, address: inSlot(stubSlot(module, position)) }));
  return { map: parseMap({ version: 1, arch: ARCH.map, ...checked, stubs }, functions()), traps };
}
