import { parseMap } from '../src/map/parse.js';
import type { ParsedMap } from '../src/map/parsed.js';
import type { OffsetMap } from '../src/map/types.js';
import { verifyDisjoint, verifyMap } from '../src/map/verify.js';
import type { DebugInfo } from '../src/read/dwarf/load.js';
import type { Unit } from '../src/read/dwarf/unit.js';
import type { Body, WasmModule } from '../src/read/wasm/module.js';
import type { DebugOutput } from '../writer/debug-output.js';
import { writeDebugFrame } from '../writer/frames.js';
import { describeModule } from './describe.js';
import { writeRuntimeUnit } from './entries/runtime-unit.js';
import { type Translation, UnitWriter } from './entries/unit-writer.js';
import { Job, Scratch } from './job.js';
import { type Instance, instancesOf, originOf } from './machine/instance.js';
import type { TransformOptions } from './options.js';
import type { PointerForm } from './pointers/form.js';
import { POINTER_FORMS } from './pointers/forms.js';
import { type Report, refuseLosses } from './report.js';
import { Globals } from './source/globals.js';
import { symbolName } from './source/names.js';
import { Program } from './source/program.js';
import { Statics } from './statics.js';
import { callConvention, unwoundCode } from './unwind.js';

/**
 * `whole` is all of the module. A JIT takes `module` once, for the globals and types, and then `functions` for each
 * batch of code, which brings along only what those functions refer to.
 */
export type Coverage = 'whole' | 'module' | 'functions';

/** With more functions than this, a unit shows progress of its own. */
const LONG_UNIT = 100;

/** Calls `write`, or puts the unit into the output in another way. */
type AroundUnit = (unit: Unit, write: () => void, translation: Translation) => void;

/** An open module, which any number of maps can be translated against. */
export class Translator {
  readonly program: Program;
  private readonly scratch = new Scratch();
  private cachedGlobals: Globals | undefined = undefined;

  constructor(
    module: WasmModule,
    private readonly options: TransformOptions = {},
    debugInfo: DebugInfo = describeModule(module, options),
  ) {
    this.program = new Program(module, debugInfo);
  }

  get globals(): Globals {
    this.cachedGlobals ??= new Globals(this.program);
    return this.cachedGlobals;
  }

  get form(): PointerForm {
    const { addresses = 'host', staticsAt } = this.options;
    return staticsAt === undefined ? POINTER_FORMS[addresses] : { ...POINTER_FORMS[addresses], staticsAt };
  }

  translate(map: OffsetMap, output: DebugOutput): Report {
    return this.translateParsed(parseMap(map), output, 'whole');
  }

  translateParsed(
    map: ParsedMap,
    output: DebugOutput,
    coverage: Coverage,
    aroundUnit: AroundUnit = (_, write) => write(),
  ): Report {
    verifyMap(map, this.program.module);
    verifyDisjoint(map);
    const origin = originOf(map);
    const instances = instancesOf(map, origin);
    output.setOrigin(origin);
    const { form } = this;
    const job = new Job(this.program, map, output, this.options, form, this.scratch);
    const translation = { job, form, statics: new Statics(job, instances) };
    job.omitsUnusedMethods = coverage === 'functions';
    const byUnit = this.groupByUnit(instances);

    const units = coverage === 'functions' ? [...byUnit.keys()] : this.program.units;
    for (const [position, unit] of units.entries()) {
      const own = byUnit.get(unit) ?? [];
      const showProgress = (done: number): void =>
        this.options.onProgress?.('translating', (position + done) / units.length);
      showProgress(0);
      let written = 0;
      job.onFunction = own.length > LONG_UNIT ? () => showProgress(written++ / own.length) : undefined;
      if (unit) aroundUnit(unit, () => this.writeUnit(translation, unit, own, coverage), translation);
    }
    job.onFunction = undefined;
    writeRuntimeUnit(translation, byUnit.get(undefined) ?? [], origin, coverage !== 'functions');
    const unwound = unwoundCode(map);
    if (unwound.length > 0) writeDebugFrame(output.section('.debug_frame'), callConvention(map.arch), unwound);
    this.addSymbols(map, output);

    this.account(job, instances, coverage);
    const report = job.ledger.report();
    this.options.onProgress?.('translating', 1);
    if (this.options.strict) refuseLosses(report);
    return report;
  }

  private groupByUnit(instances: Instance[]): Map<Unit | undefined, Instance[]> {
    const byUnit = new Map<Unit | undefined, Instance[]>();
    for (const instance of instances) {
      const unit = this.program.describeFunction(instance.main.index)?.unit;
      const others = byUnit.get(unit);
      if (others) others.push(instance);
      else byUnit.set(unit, [instance]);
    }
    return byUnit;
  }

  private writeUnit(translation: Translation, unit: Unit, instances: Instance[], coverage: Coverage): void {
    const writer = new UnitWriter(translation, unit, instances);
    if (coverage === 'functions') {
      const bodies = instances.map(({ main }) => this.program.module.body(main.index) as Body);
      const { memoryNeedsFrame, isShared } = translation.statics;
      // They go into the function's own unit: in any other, GDB would prefer an older image's variable.
      for (const global of this.globals.forImage(unit, bodies, memoryNeedsFrame ? () => true : isShared))
        writer.tree.writeGroup(writer.unit.view(global.unit), global.index);
    } else writer.tree.writeRoots(writer.unit.view(unit));
    writer.functions.writeAll();
    if (coverage === 'functions') writer.writeStaticMembers(this.globals.staticMembersOf(unit));
    writer.finish();
  }

  private addSymbols({ functions, stubs }: ParsedMap, { symbols }: DebugOutput): void {
    for (const { index, address, size, partOf } of functions) {
      const name = symbolName(this.program, index) + (partOf === undefined ? '' : '.cold');
      if (size > 0) symbols.push({ name, address, size });
    }
    for (const { name, address, size, forwards } of stubs)
      if (size > 0) symbols.push({ name, address, size, forwards });
  }

  /** Counts the functions, and what is wrong with the module or the map as a whole. */
  private account({ ledger, map }: Job, instances: Instance[], coverage: Coverage): void {
    const { program } = this;
    const { module } = program;
    const compiled = new Set(instances.map(({ main }) => main.index));
    for (const index of compiled) {
      if (program.describeFunction(index)) ledger.functions.kept++;
      else ledger.lose('no-debug-info', module.functionName(index));
    }
    if (coverage === 'functions') return;
    ledger.notes.push(...program.warnings);
    for (const { reason, subject } of program.omissions) {
      if (reason === 'moved-code') ledger.functions.lost++;
      ledger.lose(reason, subject);
    }
    for (const index of map.globals.keys())
      if (!module.globals[index]) ledger.lose('invalid-map-value', `global ${index}`);
    for (const body of coverage === 'whole' ? module.bodies : []) {
      const description = compiled.has(body.index) ? undefined : program.describe(body);
      if (!description) continue;
      ledger.functions.lost++;
      ledger.lose('not-compiled', description.subprogram ?? module.functionName(body.index));
    }
  }
}
