import type { TransformOptions } from '../../../transform/options.js';
import { joined } from '../../../writer/bytes.js';
import { announceToPerf, type PerfFormat } from '../../jit/announce-perf.js';
import type { Address } from '../../jit/native.js';
import { registerGuardedImage } from '../../jit/register.js';
import type { DebugInfo } from '../../read/dwarf/load.js';
import type { WasmModule } from '../../read/wasm/module.js';
import { SECTION } from '../../read/wasm/sections.js';
import { hasCache } from '../../system/cache.js';
import { editedParts, type SectionEdits } from '../../wasm/edit-module.js';
import type { CallLink } from '../shared/call-record.js';
import { writeMemoryRecord } from '../shared/memory-record.js';
import { type Compilation, CompilationCache, type Origin } from './cache/compilation.js';
import { link, placed, SLOT } from './cache/movable-image.js';
import { offerCalls } from './calls.js';
import { isOwnProcess } from './flags.js';
import { noteEndOfCode, registerHostCode, unannouncedWrappers } from './host-code.js';
import { type Layout, layout } from './layout.js';
import { type CompiledBody, findMachineCode, type MachineCode } from './machine-code.js';
import { stubSlot } from './map-module.js';
import { type MarkedCode, tagEntries } from './mark-module.js';
import { CONTEXT_SLOT, MARKER_CONSTANT } from './processor.js';
import { adoptInstance, cellOf, cellSection, expectInstance, newCell } from './sole-instance.js';
import { discard, isLarge, trimHeaps, whileJoined } from './spare-memory.js';
import { type Subject, stubShapes, translateModule } from './translate.js';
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
  /** Without it, the cache is not used. */
  origin?: Origin;
  /** The session that may call its functions. */
  calls?: CallLink;
  /** It must not keep the bytes. It is called again if V8 makes other code than the cache expects. */
  construct(bytes: Uint8Array<ArrayBuffer>): WebAssembly.Module;
}

interface Built {
  compiled: WebAssembly.Module;
  machine: MachineCode;
}

function recordMemory(cell: Address, { memories: [memory] }: WasmModule, bodies: CompiledBody[]): Address {
  const code = bodies.map(({ object }) => object);
  return writeMemoryRecord({ ...(layout as Layout), cell, contextSlot: CONTEXT_SLOT, isShared: memory.shared }, code);
}

function chooseRecordUse({ memories }: WasmModule, { options, manyInstances }: CompileRequest): Subject['recordUse'] {
  if (options.addresses !== 'guest' || memories.length === 0 || !layout) return undefined;
  if (!isOwnProcess) return 'statics';
  // One question to the relay then takes the place of the five reads that lead to the memory.
  return manyInstances || options.hasNeighbours ? undefined : 'everything';
}

function build(
  module: WasmModule,
  code: MarkedCode,
  cell: Address,
  { options, edits = new Map(), calls, construct }: CompileRequest,
): Built {
  options.onProgress?.('compiling');
  const tag = tagEntries(code);
  const parts = editedParts(
    module,
    new Map([...edits, [SECTION.code, code.bytes], [SECTION.custom, cellSection(cell)]]),
  );
  const [compiled, objects] = watchCode(() => whileJoined(parts, code, construct));
  if (isLarge(module)) trimHeaps();
  const machine = findMachineCode(module, objects, tag);
  if (calls && layout) machine.stubs.push(...offerCalls(calls, module, compiled, machine.bodies));
  registerHostCode(machine.others);
  noteEndOfCode(compiled, objects);
  return { compiled, machine };
}

function openCache(
  module: WasmModule,
  { options, manyInstances, origin, calls }: CompileRequest,
): CompilationCache | undefined {
  const settings = JSON.stringify([
    { ...options, listing: undefined },
    manyInstances,
    isOwnProcess,
    calls !== undefined,
    process.versions.v8,
  ]);
  return origin && hasCache() ? new CompilationCache(module, origin, settings, options.listing) : undefined;
}

const describes = (compilation: Compilation, machine: MachineCode): boolean =>
  compilation.stubShapes === stubShapes(machine) && compilation.shapes.every((shape, i) => shape === machine.shapes[i]);

function register(
  module: WasmModule,
  machine: MachineCode,
  { image, traps }: Compilation,
  cell: Address,
  hasRecord: boolean,
): void {
  const { bodies, stubs } = machine;
  const slots = new Float64Array(stubSlot(module, stubs.length));
  slots[SLOT.cell] = cell;
  if (hasRecord) slots[SLOT.memoryRecord] = recordMemory(cell, module, bodies);
  for (const { position, object } of bodies) slots[SLOT.firstBody + position] = object.address;
  for (const [position, { address }] of stubs.entries()) slots[stubSlot(module, position)] = Number(address);
  const elf = link(image, slots);
  stopAtTraps(Array.from(traps, (trap) => placed(trap, slots)));
  // No other code has that marker's constant.
  registerGuardedImage(elf, bodies[0].object.address + bodies[0].entry + MARKER_CONSTANT);
  if (process.env.REDWARF_PERF) announceToPerf(joined(elf), process.env.REDWARF_PERF as PerfFormat);
}

/** Compiles a module with markers, and shows its code to debuggers for as long as V8 keeps that code. */
export function compileDebuggable(
  module: WasmModule,
  request: CompileRequest,
): { compiled: WebAssembly.Module; notes: string[]; warnings: string[] } {
  const { options, debugInfo, manyInstances } = request;
  const cell = newCell();
  const recordUse = chooseRecordUse(module, request);
  const cache = openCache(module, request);
  const compile = (code: MarkedCode): Built => build(module, code, cell, request);
  try {
    let compilation = cache?.exact();
    let built = compilation && compile(compilation.code);
    if (!compilation || !built || !describes(compilation, built.machine)) {
      [built, compilation] = translateModule({ module, options, debugInfo, manyInstances, recordUse, cache }, compile);
      cache?.keep(compilation);
    }
    options.onProgress?.('linking');
    discard(compilation.code.bytes);
    if (built.machine.bodies.length > 0) register(module, built.machine, compilation, cell, recordUse !== undefined);
    return { compiled: built.compiled, notes: compilation.notes, warnings: compilation.warnings };
  } finally {
    options.onProgress?.('linking', 1);
  }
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
