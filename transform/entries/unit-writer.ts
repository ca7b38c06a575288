import { DW_AT, DW_FORM, DW_LANG, DW_TAG } from '../../src/read/dwarf/constants.js';
import type { Unit } from '../../src/read/dwarf/unit.js';
import { tolerate } from '../../src/read/errors.js';
import { Shape } from '../../writer/abbreviations.js';
import { EntryBuilder } from '../../writer/entry-builder.js';
import { LineWriter, type SourceFile } from '../../writer/lines.js';
import { writeRangeList } from '../../writer/lists.js';
import type { Job } from '../job.js';
import { LocationWriter } from '../locations.js';
import type { Instance } from '../machine/instance.js';
import { normalize, type Ranges } from '../ranges.js';
import { type Home, Statics } from '../statics.js';
import { AddressTypes } from './address-types.js';
import { CodeWriter } from './code.js';
import { Containers } from './containers.js';
import { Copier } from './copier.js';
import { compilationDirectory, rootString, sourceFile, unitName } from './files.js';
import { FunctionWriter } from './functions.js';
import { writeMacros } from './macros.js';
import { EXTRA } from './plan.js';
import { References } from './references.js';
import { SourceView } from './source-view.js';
import { StandIns } from './stand-ins.js';
import { TreeWriter } from './tree.js';

const MEMORY_PROCEDURE = new Shape(DW_TAG.dwarf_procedure, false, [DW_AT.location, DW_FORM.sec_offset]);
/** The name of the unit that holds what has no source. */
const RUNTIME_UNIT = '<wasm>';

/** GDB trusts `prologue_end` only in units whose producer starts this way; rustc does the same. */
function producerOf(source: Unit | undefined): string {
  const producer = rootString(source, DW_AT.producer) ?? 'redwarf';
  return producer.startsWith('clang ') ? producer : `clang LLVM (${producer})`;
}

/** One output unit, and the writers that fill it. Making it writes the root entry; `finish` ends it. */
export class UnitWriter {
  readonly directory: string;
  readonly lines: LineWriter;
  readonly home: Home;
  readonly copier: Copier = new Copier(this);
  readonly references: References = new References(this);
  readonly containers: Containers = new Containers(this);
  readonly tree: TreeWriter = new TreeWriter(this);
  readonly standIns: StandIns = new StandIns(this);
  readonly addressTypes: AddressTypes = new AddressTypes(this);
  readonly functions: FunctionWriter;
  readonly locations: LocationWriter;
  readonly code: CodeWriter;
  private readonly start: number;
  private readonly views = new Map<Unit, SourceView>();
  private readonly ranges: Ranges;

  constructor(
    readonly job: Job,
    /** Absent for the unit that holds what has no source. */
    readonly source: Unit | undefined,
    instances: Instance[],
    /** Flat `[from, to)` pairs of further code that the unit will describe. */
    otherCode: number[] = [],
  ) {
    const { output, options } = job;
    this.ranges = normalize(
      instances.flatMap(({ base, ranges }) => ranges.map((bound) => base + bound)).concat(otherCode),
    );
    const base = this.ranges[0] ?? 0;
    this.home = { instances, procedure: undefined, environments: undefined, spent: 0 };
    this.directory = compilationDirectory(source, options);
    const name = source ? unitName(source, options) : RUNTIME_UNIT;
    this.lines = new LineWriter(output.line, this.directory, this.primaryFile(name));
    this.functions = new FunctionWriter(this, instances);
    this.locations = new LocationWriter(job, base);
    this.code = new CodeWriter(output, base);
    this.start = output.beginUnit();
    this.writeRoot(name);
    if (job.statics.memoryNeedsFrame && !job.guestAddresses) {
      this.home.procedure = Statics.procedureAt(this.position);
      output.entry(MEMORY_PROCEDURE).u32(job.statics.locateMemory() as number);
    }
  }

  /** The offset in the unit at which the next entry goes. */
  get position(): number {
    return this.job.output.info.length - this.start;
  }

  view(unit: Unit): SourceView {
    let view = this.views.get(unit);
    if (!view) {
      view = new SourceView(unit, this);
      this.views.set(unit, view);
    }
    return view;
  }

  finish(): void {
    const { output } = this.job;
    this.references.close();
    this.containers.leave();
    this.addressTypes.write();
    output.info.u8(0);
    output.endUnit(this.start);
    this.lines.finish();
    if (this.ranges.length > 0) output.addressRanges(this.start, this.ranges);
  }

  /** The line table's own entry for the unit's file, which may hold a checksum and the text. */
  private primaryFile(name: string): SourceFile {
    const header = tolerate(() => this.source?.lineHeader, Boolean);
    const first = header && sourceFile(header, header.files[0] ? 0 : 1, this.directory, this.job.options);
    return first?.name === name ? first : { directory: '', name };
  }

  private writeRoot(name: string): void {
    const { source, ranges } = this;
    const { output } = this.job;
    const hasCode = ranges.length > 0;
    const macros = source && writeMacros(source, this);
    if (source) {
      const extras = (hasCode ? EXTRA.lowPc | EXTRA.ranges : 0) | (macros === undefined ? 0 : EXTRA.macros);
      this.copier.read(this.view(source), source.firstEntry);
      this.copier.writeCopy(EXTRA.root | extras);
    } else {
      const root = new EntryBuilder(output, DW_TAG.compile_unit).number(DW_AT.language, DW_LANG.C99);
      for (const text of [DW_AT.producer, DW_AT.name, DW_AT.comp_dir]) root.add(text, DW_FORM.strp);
      root.add(DW_AT.stmt_list, DW_FORM.sec_offset);
      if (hasCode) root.add(DW_AT.low_pc, DW_FORM.addr);
      if (hasCode) root.add(DW_AT.ranges, DW_FORM.sec_offset);
      root.write(true);
    }
    for (const text of [producerOf(source), name, this.directory]) output.info.u32(output.string(text));
    output.info.u32(output.line.length);
    if (hasCode)
      output.info.address(ranges[0]).u32(writeRangeList(output.lists('.debug_rnglists'), ranges, -ranges[0]));
    if (macros !== undefined) output.info.u32(macros);
  }
}
