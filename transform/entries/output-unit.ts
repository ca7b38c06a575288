import { DW_AT } from '../../src/read/dwarf/constants.js';
import type { Unit } from '../../src/read/dwarf/unit.js';
import { unlessDamaged } from '../../src/read/errors.js';
import type { NativeOffset } from '../../src/read/offsets.js';
import { type Attribute, attribute } from '../../writer/attributes.js';
import type { DebugOutput } from '../../writer/debug-output.js';
import { LineWriter } from '../../writer/lines.js';
import { writeRangeList } from '../../writer/lists.js';
import type { Job } from '../job.js';
import type { Ranges } from '../ranges.js';
import type { UnitStatics } from '../statics.js';
import { entryRangeFirst } from '../workarounds/gdb.js';
import { compilationDirectory, SourceFiles, sourceFile, unitName } from './files.js';
import { SourceView } from './source-view.js';

/** The name of the unit that holds what has no source. */
export const RUNTIME_UNIT = '<wasm>';

/** One unit of the output: where it stands, its line table, and what it knows of the input's units. */
export class OutputUnit {
  readonly output: DebugOutput;
  readonly name: string;
  readonly directory: string;
  readonly lines: LineWriter;
  /** What its range and location lists count from. */
  readonly base: number;
  private readonly start: number;
  private readonly views = new Map<Unit, SourceView>();

  constructor(
    readonly job: Job,
    /** Absent for the unit that holds what has no source. */
    readonly source: Unit | undefined,
    /** All of its native code. */
    readonly ranges: Ranges,
    readonly statics: UnitStatics,
  ) {
    const { output, options } = job;
    this.output = output;
    this.base = output.isLinkable ? 0 : (ranges[0] ?? 0);
    this.directory = compilationDirectory(source, options);
    this.name = source ? unitName(source, options) : RUNTIME_UNIT;
    // The line table's own entry for the unit's file may hold a checksum and the text.
    const header = unlessDamaged(() => source?.lineHeader);
    const first = header && sourceFile(header, header.files[0] ? 0 : 1, this.directory, options);
    const primary = first?.name === this.name ? first : { directory: '', name: this.name };
    this.lines = new LineWriter(output.line, this.directory, primary);
    this.start = output.beginUnit();
  }

  /** The offset in the unit at which the next entry goes. */
  get position(): number {
    return this.output.info.length - this.start;
  }

  view(unit: Unit): SourceView {
    let view = this.views.get(unit);
    if (!view) {
      view = new SourceView(unit, new SourceFiles(unit, this.job, this.lines, this.directory), this.output.info);
      this.views.set(unit, view);
    }
    return view;
  }

  /** The attributes that give an entry's native code. `ranges` and `entry` count from `base`. */
  code(base: number, ranges: Ranges, entry?: NativeOffset): Attribute[] {
    const [from, to] = ranges;
    if (ranges.length !== 2) return [this.rangeList(entryRangeFirst(ranges, entry), base)];
    const end = this.output.isLinkable
      ? attribute.address(DW_AT.high_pc, base + to)
      : attribute.number(DW_AT.high_pc, to - from);
    return [attribute.address(DW_AT.low_pc, base + from), end];
  }

  /** The root's `DW_AT_low_pc`. Linkable lists need no base, but LLDB reads none without one. */
  baseAttribute(): Attribute {
    const { info, isLinkable } = this.output;
    const base = attribute.address(DW_AT.low_pc, this.base);
    return isLinkable ? { ...base, value: () => info.u64(0) } : base;
  }

  rangeList(ranges: Ranges, base: number): Attribute {
    const offset = writeRangeList(this.output.lists('.debug_rnglists'), ranges, base - this.base);
    return attribute.sectionOffset(DW_AT.ranges, offset);
  }

  end(): void {
    const { output, start, ranges } = this;
    output.info.u8(0);
    output.endUnit(start);
    this.lines.finish();
    // That index has lengths, which would outlive discarded code.
    if (ranges.length > 0 && !output.isLinkable) output.addressRanges(start, ranges);
  }
}
