// Marks a module, has V8 compile it, and translates its DWARF for that code. Units that the cache has are left out.
import { describeModule } from '../../../transform/describe.js';
import type { TransformOptions } from '../../../transform/options.js';
import { NOTEWORTHY } from '../../../transform/report.js';
import { Translator } from '../../../transform/translator.js';
import { DebugOutput } from '../../../writer/debug-output.js';
import type { DebugInfo } from '../../read/dwarf/load.js';
import type { WasmModule } from '../../read/wasm/module.js';
import { Demand } from '../shared/demand.js';
import type { Compilation, CompilationCache } from './cache/compilation.js';
import { inSlot, movableImage, SLOT } from './cache/movable-image.js';
import { UnitReuse } from './cache/unit-reuse.js';
import type { MachineCode } from './machine-code.js';
import { mapModule } from './map-module.js';
import { type MarkedCode, type MarkedModule, markModule } from './mark-module.js';

export interface Subject {
  module: WasmModule;
  options: TransformOptions;
  debugInfo: DebugInfo | undefined;
  manyInstances: boolean;
  /** What is found through a memory record, if there is one. */
  recordUse: 'statics' | 'everything' | undefined;
  cache: CompilationCache | undefined;
}

export const stubShapes = ({ stubs }: MachineCode): string =>
  JSON.stringify(stubs.map((stub) => ({ ...stub, address: 0 })));

/** `compile` may be called more than once, and the last of its results is the one that is described. */
export function translateModule<Built extends { machine: MachineCode }>(
  { module, options, debugInfo = describeModule(module, options), manyInstances, recordUse, cache }: Subject,
  compile: (code: MarkedCode) => Built,
): [Built, Compilation] {
  const { onProgress } = options;
  const hasOnlyRecord = recordUse === 'everything';
  const madeUp: TransformOptions = {
    staticsAt: inSlot(SLOT.statics),
    memoryRecord: recordUse === 'statics' ? inSlot(SLOT.memoryRecord) : undefined,
    addresses: hasOnlyRecord ? 'guestByRecord' : options.addresses,
  };
  const translator = new Translator(module, { ...options, ...madeUp }, debugInfo);
  const { program } = translator;
  // Where only a frame leads to the memory, each unit has a list over all the code.
  const keepsUnits = cache !== undefined && (!manyInstances || options.addresses === 'guest');
  const reuse = new UnitReuse(program, keepsUnits, keepsUnits ? cache.latest() : undefined);

  let globals: number[];
  let marked: MarkedModule;
  let built: Built;
  do {
    const units = debugInfo.units.filter((unit) => !reuse.isTaken(unit));
    const demand = new Demand(module, units, (unit) => program.lines(unit));
    for (const global of reuse.globals) demand.globals.add(global);
    globals = [...demand.globals];
    marked = markModule(module, demand, reuse.markedFunctions(), onProgress);
    built = compile(marked.code);
  } while (reuse.dropChanged(marked, built.machine.shapes));

  reuse.noteFields(marked);
  const { machine } = built;
  const { map, traps } = mapModule(module, marked, machine, { manyInstances, hasOnlyRecord }, onProgress);
  const existing = reuse.existingSections();
  const output = new DebugOutput(existing, true);
  output.section('.debug_loclists').gapRuns = [];
  const report =
    machine.bodies.length > 0 ? translator.translateParsed(map, output, 'whole', reuse.writeUnit) : undefined;
  const notes = [...marked.notes];
  const missing = module.bodies.length - machine.bodies.length;
  if (missing > 0) notes.push(`Liftoff did not compile ${missing} functions, so they cannot be debugged`);
  for (const { reason, count, description, names } of report?.losses ?? []) {
    if (NOTEWORTHY.includes(reason)) notes.push(`left out: ${description} (${count}; first: ${names[0]})`);
  }
  const compilation = {
    code: marked.code,
    shapes: machine.shapes,
    stubShapes: stubShapes(machine),
    traps: Float64Array.from(traps.concat(reuse.traps())),
    image: movableImage(map, output, existing),
    units: reuse.keptUnits(),
    globals,
    notes,
    warnings: (debugInfo.warnings ?? []).map(({ text }) => text),
  };
  return [built, compilation];
}
