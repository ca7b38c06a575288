// Marks a module, has V8 compile it, and translates its DWARF for that code. Units that the cache has are left out.
import { describeModule } from '../../../transform/describe.js';
import type { TransformOptions } from '../../../transform/options.js';
import { NOTEWORTHY } from '../../../transform/report.js';
import type { Program } from '../../../transform/source/program.js';
import { Translator } from '../../../transform/translator.js';
import { DebugOutput } from '../../../writer/debug-output.js';
import type { ParsedFunction, ParsedMap } from '../../map/parsed.js';
import type { DebugInfo } from '../../read/dwarf/load.js';
import type { Unit } from '../../read/dwarf/unit.js';
import type { WasmModule } from '../../read/wasm/module.js';
import { Demand } from '../shared/demand.js';
import type { Compilation, CompilationCache } from './cache/compilation.js';
import { inSlot, movableImage, SLOT } from './cache/movable-image.js';
import { UnitReuse } from './cache/unit-reuse.js';
import type { MachineCode } from './machine-code.js';
import { mapModule } from './map-module.js';
import { type MarkedCode, type MarkedModule, markModule } from './mark-module.js';
import { askForCollection, discard, isLarge } from './spare-memory.js';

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

const VALUES_WORTH_COLLECTING = 120_000;
const LARGE_SECTIONS = ['.debug_info', '.debug_line', '.debug_loclists'];

/** The values are half of a large map, and only their own unit reads them. */
function valueForgetter(program: Program, { functions }: ParsedMap): (unit: Unit) => void {
  const byUnit = new Map<Unit | undefined, ParsedFunction[]>();
  for (const parsed of functions) {
    const unit = program.describeFunction(parsed.index)?.unit;
    if (!byUnit.get(unit)?.push(parsed)) byUnit.set(unit, [parsed]);
  }
  let forgotten = 0;
  return (unit) => {
    for (const parsed of byUnit.get(unit) ?? []) {
      forgotten += parsed.values.length;
      parsed.values = [];
    }
    if (forgotten < VALUES_WORTH_COLLECTING) return;
    forgotten = 0;
    askForCollection();
  };
}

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

  const mark = (): { marked: MarkedModule; globals: number[] } => {
    const units = debugInfo.units.filter((unit) => !reuse.isTaken(unit));
    const demand = new Demand(module, units, { linesOf: (unit) => program.lines(unit), hasStops: false });
    if (isLarge(module)) askForCollection();
    for (const global of reuse.globals) demand.globals.add(global);
    const marked = markModule(module, demand, reuse.markedFunctions(), onProgress);
    discard(demand.boundaries);
    return { marked, globals: [...demand.globals] };
  };

  let globals: number[];
  let marked: MarkedModule;
  let built: Built;
  do {
    ({ marked, globals } = mark());
    built = compile(marked.code);
  } while (reuse.dropChanged(marked, built.machine.shapes));

  reuse.noteFields(marked);
  const { machine } = built;
  const { map, traps } = mapModule(module, marked, machine, { manyInstances, hasOnlyRecord }, onProgress);
  const existing = reuse.existingSections();
  const output = new DebugOutput(existing, true);
  output.section('.debug_loclists').gapRuns = [];
  // Room that is never written costs nothing, while each buffer that is outgrown waits for the collector.
  for (const name of LARGE_SECTIONS) output.section(name).reserve(2 * module.code.length);
  const forgetValues = valueForgetter(program, map);
  const writeUnit: UnitReuse['writeUnit'] = (unit, ...rest) => {
    reuse.writeUnit(unit, ...rest);
    forgetValues(unit);
  };
  const report = machine.bodies.length > 0 ? translator.translateParsed(map, output, 'whole', writeUnit) : undefined;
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
