import { describeModule } from '../../../transform/describe.js';
import type { TransformOptions } from '../../../transform/options.js';
import type { LossReason } from '../../../transform/report.js';
import { translateImage } from '../../../transform/transform.js';
import { Translator } from '../../../transform/translator.js';
import { announceToPerf, type PerfFormat } from '../../jit/announce-perf.js';
import type { Address } from '../../jit/native.js';
import { registerGuardedImage } from '../../jit/register.js';
import { parseMap } from '../../map/parse.js';
import type { DebugInfo } from '../../read/dwarf/load.js';
import type { WasmModule } from '../../read/wasm/module.js';
import { SECTION } from '../../read/wasm/sections.js';
import { editModule, type SectionEdits } from '../../wasm/edit-module.js';
import { Demand } from '../shared/demand.js';
import { writeMemoryRecord } from '../shared/memory-record.js';
import { isOwnProcess } from './flags.js';
import { noteEndOfCode, registerHostCode, unannouncedWrappers } from './host-code.js';
import { layout } from './layout.js';
import type { CompiledBody } from './map-function.js';
import { identify, mapModule } from './map-module.js';
import { markModule } from './mark-module.js';
import { CONTEXT_SLOT, MARKER_CONSTANT } from './processor.js';
import { adoptInstance, cellContext, cellOf, cellSection, expectInstance, newCell } from './sole-instance.js';
import { stopAtTraps } from './traps.js';
import { useWholeStack, watchCode } from './v8.js';

export interface CompileRequest {
  options: TransformOptions;
  /** What `describeModule` gave, if the caller has asked it. */
  debugInfo?: DebugInfo;
  /** Whether the module may get more than one instance. */
  manyInstances: boolean;
  /** Changes to sections other than the code. */
  edits?: SectionEdits;
  construct(bytes: Uint8Array<ArrayBuffer>): WebAssembly.Module;
}

/** Losses that the user can do something about. Most C libraries bring a few of the other kinds. */
const NOTEWORTHY: LossReason[] = ['missing-debug-file', 'damaged', 'stale-locals'];

function recordMemory({ memories: [memory] }: WasmModule, cell: Address, bodies: CompiledBody[]): Address | undefined {
  if (!memory || !layout) return undefined;
  const code = bodies.map(({ object }) => object);
  return writeMemoryRecord({ ...layout, cell, contextSlot: CONTEXT_SLOT, isShared: memory.shared }, code);
}

/** Compiles a module with markers, and shows its code to debuggers for as long as V8 keeps that code. */
export function compileDebuggable(
  module: WasmModule,
  { options, debugInfo = describeModule(module, options), manyInstances, edits = new Map(), construct }: CompileRequest,
): { compiled: WebAssembly.Module; notes: string[]; warnings: string[] } {
  const marked = markModule(module, new Demand(module, debugInfo.units));
  const cell = newCell();
  const bytes = editModule(
    module,
    new Map([...edits, [SECTION.code, marked.bytes], [SECTION.custom, cellSection(cell)]]),
  );
  const [compiled, objects] = watchCode(() => construct(bytes));
  const bodies = identify(objects, marked);
  const missing = module.bodies.length - bodies.length;
  if (missing > 0) marked.notes.push(`Liftoff did not compile ${missing} functions, so they cannot be debugged`);

  registerHostCode(objects);
  noteEndOfCode(compiled, objects);
  if (bodies.length > 0) {
    const { map, traps } = mapModule(module, bodies, manyInstances);
    const parsed = parseMap({ ...map, context: layout && cellContext(cell, layout) });
    const memoryRecord =
      options.addresses === 'guest' && !isOwnProcess ? recordMemory(module, cell, bodies) : undefined;
    const { elf, report } = translateImage(new Translator(module, { ...options, memoryRecord }, debugInfo), parsed);
    for (const { reason, count, description, names } of report.losses) {
      if (NOTEWORTHY.includes(reason)) marked.notes.push(`left out: ${description} (${count}; first: ${names[0]})`);
    }
    stopAtTraps(traps);
    // No other code has that marker's constant.
    registerGuardedImage(elf, bodies[0].object.address + bodies[0].found[0] + MARKER_CONSTANT);
    if (process.env.REDWARF_PERF) announceToPerf(elf, process.env.REDWARF_PERF as PerfFormat);
  }
  return { compiled, notes: marked.notes, warnings: (debugInfo.warnings ?? []).map(({ text }) => text) };
}

/** Runs `construct`, which makes an instance of `compiled`. Pass the instance to `adopt`, for host frames to see it. */
export function instantiateDebuggable<T>(
  compiled: WebAssembly.Module,
  construct: () => T,
): { result: T; adopt(instance: WebAssembly.Instance): void } {
  const cell = cellOf(compiled);
  if (!cell) return { result: construct(), adopt() {} };
  if (isOwnProcess) useWholeStack();
  expectInstance(cell);
  const [result, objects] = watchCode(construct);
  registerHostCode([...objects, ...unannouncedWrappers(compiled)]);
  return { result, adopt: (instance) => adoptInstance(cell, instance) };
}
