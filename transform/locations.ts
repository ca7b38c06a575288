import { DW_LLE, DW_TAG } from '../src/read/dwarf/constants.js';
import type { Entry } from '../src/read/dwarf/entry.js';
import { type CodeOffset, END } from '../src/read/offsets.js';
import { writeCountedExpression, writeLocationRange } from '../writer/lists.js';
import { SectionWriter } from '../writer/section.js';
import { type Target, writeNativeLocation } from './expression/location.js';
import type { WasmExpression } from './expression/parse.js';
import type { Frame } from './frame.js';
import type { Job } from './job.js';
import { intersect, type Ranges } from './ranges.js';
import type { LossReason } from './report.js';
import type { Doubt, WasmLocation } from './source/variables.js';
import { takesForStatic } from './workarounds/lldb.js';

/** One expression for the whole scope, the offset of a list, or nothing. */
export type NativeLocation = SectionWriter | number | undefined;

export interface Extent {
  from: CodeOffset;
  to: CodeOffset;
}

export interface Variable {
  entry: Entry;
  target: Target;
  /** Its scope's native code. */
  scope: Ranges;
  /** Where its scope starts and ends in the Wasm code. */
  extent: Extent;
}

/** A variable that is kept in part is counted under these too. */
const DISTRUST: LossReason[] = ['overwritten-local', 'outdated-constant'];
const NO_DOUBTS: Doubt[] = [];

function sameBytes(a: SectionWriter, b: SectionWriter): boolean {
  if (a.length !== b.length) return false;
  for (let i = 0; i < a.length; i++) if (a.buffer[i] !== b.buffer[i]) return false;
  return true;
}

/** Translates the locations of one unit's frame variables, splitting each wherever something that it reads moves. */
export class LocationWriter {
  private current = new SectionWriter();
  /** The last entry is held back, as the next may extend it. */
  private held = new SectionWriter();
  private heldFrom = 0;
  private heldTo = 0;
  private listOffset = -1;
  private isUniform = true;
  private covered = 0;
  private missing: LossReason | undefined = undefined;
  private distrust: LossReason | undefined = undefined;
  /** From the instance's offsets to the unit's. */
  private shift = 0;

  constructor(
    private readonly job: Job,
    private readonly unitBase: number,
  ) {}

  /** An expression that this returns is valid until the next call. */
  write(frame: Frame, variable: Variable, locations: WasmLocation[]): NativeLocation {
    this.held.truncate();
    this.listOffset = -1;
    this.isUniform = true;
    this.covered = 0;
    this.missing = this.distrust = undefined;
    this.shift = frame.values.layout.instance.base - this.unitBase;
    for (const location of locations) this.translate(frame, variable, location);

    const { ledger } = this.job;
    if (this.held.length === 0) {
      ledger.loseVariable(this.missing ?? 'no-native-code', variable.entry, frame.source.name);
      return undefined;
    }
    ledger.variables.kept++;
    if (this.missing) {
      ledger.variables.partial++;
      ledger.lose(this.distrust ?? 'partly-located', variable.entry, frame.source.name);
    }
    return this.finish(variable.scope, locations.length === 1);
  }

  private translate(
    frame: Frame,
    variable: Variable,
    { from, to, expression, doubts = NO_DOUBTS }: WasmLocation,
  ): void {
    const { source, activation } = frame;
    if (to === END && expression.usesStack) ({ from, to } = variable.extent);
    const isWholeScope = to === END;
    if (expression.usesFrameBase) {
      const isSpilledArgument = isWholeScope && variable.entry.tag === DW_TAG.formal_parameter;
      from = Math.max(from, source.frameReady, isSpilledArgument ? source.prologueEnd : 0);
    }
    frame.bind(
      expression,
      from,
      to,
      variable.target.isHostPointer || (variable.target.holdsPointers && frame.addressing.isServed),
    );
    for (let next = 0; from < to; ) {
      while (next < doubts.length && doubts[next].to <= from) next++;
      const doubt = next < doubts.length ? doubts[next] : undefined;
      const isDoubted = doubt !== undefined && doubt.from <= from;
      const until = Math.min(to, frame.dropPopped(from), isDoubted ? doubt.to : (doubt?.from ?? END));
      const believed = isDoubted ? doubt.expression : expression;
      let ranges = variable.scope;
      if (from > 0 || until < END) ranges = intersect(activation.code.nativeRanges(from, until), ranges);
      // Code that belongs to no instruction may be reached from anywhere, so no list entry is known to hold there.
      if (!isWholeScope && activation.code.owned) ranges = intersect(ranges, activation.code.owned);
      for (let i = 0; i < ranges.length; i += 2)
        this.translateRange(frame, variable, believed, ranges[i], ranges[i + 1]);
      from = until;
    }
  }

  private translateRange(frame: Frame, variable: Variable, expression: WasmExpression, from: number, to: number): void {
    const { onLocation } = this.job.options;
    while (from < to) {
      const until = Math.min(to, frame.seek(from));
      const reason = writeNativeLocation(this.current.truncate(), expression, frame, variable.target);
      if (reason) this.missing = frame.explain(reason);
      if (reason && DISTRUST.includes(this.missing as LossReason)) this.distrust = this.missing;
      if (onLocation) {
        const base = Number(frame.values.instance.main.address) - frame.values.instance.entry;
        const result = this.current.length > 0 ? this.current.view().slice() : (this.missing as LossReason);
        onLocation(variable.entry, base + from, base + until, result);
      }
      if (this.current.length > 0) this.add(from, until);
      from = until;
    }
  }

  private add(from: number, to: number): void {
    const { held, current } = this;
    this.covered += to - from;
    if (held.length > 0) {
      const same = sameBytes(held, current);
      if (same && this.heldTo === from) {
        this.heldTo = to;
        return;
      }
      this.isUniform &&= same;
      this.flush();
    }
    this.held = current;
    this.current = held;
    this.heldFrom = from;
    this.heldTo = to;
  }

  private flush(): SectionWriter {
    const section = this.job.output.lists('.debug_loclists');
    if (this.listOffset < 0) this.listOffset = section.length;
    writeLocationRange(section, this.heldFrom + this.shift, this.heldTo + this.shift);
    return writeCountedExpression(section, this.held);
  }

  /** Entries of a list may overlap, so only a lone one is known to cover what it adds up to. */
  private finish(scope: Ranges, isLone: boolean): NativeLocation {
    let size = 0;
    if (isLone && this.isUniform) for (let i = 0; i < scope.length; i += 2) size += scope[i + 1] - scope[i];
    if (size === this.covered && !(this.job.addressing.isForLldb && takesForStatic(this.held))) {
      if (this.listOffset >= 0) this.job.output.lists('.debug_loclists').truncate(this.listOffset);
      return this.held;
    }
    this.flush().u8(DW_LLE.end_of_list);
    return this.listOffset;
  }
}
