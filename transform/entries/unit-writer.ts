import { DW_AT, DW_LANG, DW_TAG } from '../../src/read/dwarf/constants.js';
import type { Unit } from '../../src/read/dwarf/unit.js';
import { attribute } from '../../writer/attributes.js';
import { EntryBuilder } from '../../writer/entry-builder.js';
import type { Job } from '../job.js';
import type { Instance } from '../machine/instance.js';
import type { PointerForm, UnitPointers } from '../pointers/form.js';
import { normalize } from '../ranges.js';
import type { Global } from '../source/globals.js';
import { type Statics, UnitStatics } from '../statics.js';
import { asClang } from '../workarounds/gdb.js';
import { Containers } from './containers.js';
import { Copier } from './copier.js';
import { rootString } from './files.js';
import { FunctionWriter } from './functions.js';
import { writeMacros } from './macros.js';
import { OutputUnit } from './output-unit.js';
import { VARIANT } from './placements.js';
import { writeReferenced } from './referenced.js';
import { References } from './references.js';
import { ReturnWriter } from './returns.js';
import { TreeWriter } from './tree.js';
import { TypeWriter } from './type-writer.js';
import { VariableWriter } from './variables.js';

/** What all the units of one translation are written with. */
export interface Translation {
  job: Job;
  form: PointerForm;
  statics: Statics;
}

/** Joins the writers of one output unit. Making it writes the root entry; `finish` ends the unit. */
export class UnitWriter {
  readonly unit: OutputUnit;
  readonly tree: TreeWriter;
  readonly functions: FunctionWriter;
  private readonly types: TypeWriter;
  private readonly pointers: UnitPointers;
  private readonly returns: ReturnWriter | undefined;

  /** `otherCode` has flat `[from, to)` pairs of what the unit will describe besides the `instances`. */
  constructor(
    { job, form, statics }: Translation,
    source: Unit | undefined,
    instances: Instance[],
    otherCode: number[] = [],
  ) {
    const code = instances.flatMap(({ base, ranges }) => ranges.map((bound) => base + bound)).concat(otherCode);
    const unit = new OutputUnit(job, source, normalize(code), new UnitStatics(statics, instances));
    const references = new References(unit);
    const copier = new Copier(unit, references);
    this.unit = unit;
    this.types = new TypeWriter(unit, copier, references, new Containers(unit.output, copier));
    this.pointers = form.forUnit(this.types);
    const variables = new VariableWriter(this.types, this.pointers);
    // Types hold functions, and functions hold types.
    this.tree = new TreeWriter(this.types, this.pointers, variables, (view, index) =>
      this.functions.writeInstances(view, index),
    );
    const { isServed } = job.addressing;
    const isForGdbScript = isServed || (job.addressing.flat !== undefined && !job.addressing.isForLldb);
    this.returns =
      isForGdbScript || this.pointers.isOnlyForLldb ? new ReturnWriter(this.types, isForGdbScript) : undefined;
    this.functions = new FunctionWriter({ ...this.types, tree: this.tree, variables }, instances, this.returns);
    this.writeRoot();
    unit.statics.writeMemoryProcedure(unit.position);
  }

  /** Defines those whose classes the unit has anyway. LLDB looks for a static member only in the frame's own unit. */
  writeStaticMembers(members: Global[]): void {
    if (members.length > 0) writeReferenced(this.types, this.tree);
    for (const { unit, index, classOffset = 0 } of members) {
      const view = this.unit.view(unit);
      const isWritten = (offset: number): boolean => view.placements.has(offset, VARIANT.plain);
      if (isWritten(classOffset) && !isWritten(unit.entries.offsets[index])) this.tree.writeGroup(view, index);
    }
  }

  finish(): void {
    writeReferenced(this.types, this.tree);
    this.types.containers.leave();
    this.returns?.finish();
    this.pointers.finish?.();
    this.unit.end();
  }

  private writeRoot(): void {
    const { unit } = this;
    const { source, ranges, output } = unit;
    const macros = source && writeMacros(source, unit);
    const attributes = [
      attribute.string(DW_AT.producer, asClang(rootString(source, DW_AT.producer) ?? 'redwarf')),
      attribute.string(DW_AT.name, unit.name),
      attribute.string(DW_AT.comp_dir, unit.directory),
      attribute.sectionOffset(DW_AT.stmt_list, output.line.length),
    ];
    if (ranges.length > 0) attributes.push(unit.baseAttribute(), unit.rangeList(ranges, 0));
    if (macros !== undefined) attributes.push(attribute.sectionOffset(DW_AT.macros, macros));
    if (source) this.types.copier.writeAgain(unit.view(source), source.firstEntry, true, attributes);
    else
      new EntryBuilder(output, DW_TAG.compile_unit)
        .number(DW_AT.language, DW_LANG.C99)
        .add(...attributes)
        .write(true);
  }
}
