import { DW_AT, DW_ATE, DW_LLE, DW_OP, DW_TAG, WASM_LOCATION } from '../../src/read/dwarf/constants.js';
import type { Entry } from '../../src/read/dwarf/entry.js';
import { type CodeOffset, END } from '../../src/read/offsets.js';
import { type Attribute, attribute } from '../../writer/attributes.js';
import { writeCountedExpression, writeLocationRange } from '../../writer/lists.js';
import { SectionWriter } from '../../writer/section.js';
import { type Target, writeNativeLocation } from '../expression/location.js';
import { writeLocation } from '../expression/places.js';
import type { Frame } from '../frame.js';
import { NAMES } from '../pointers/protocol.js';
import { intersect, type Ranges } from '../ranges.js';
import { LocalWrites } from '../source/local-writes.js';
import { type ResultPlace, wasReshaped } from '../source/results.js';
import { factsOf, underlying } from '../source/types.js';
import type { TypeWriter } from './type-writer.js';

const AT_FIRST_PARAMETER = new SectionWriter(3).u8(DW_OP.WASM_location).u8(WASM_LOCATION.local).u8(0);

/**
 * Writes the variables from which the scripts learn how a function returns; `protocol.ts` names them. LLDB lists no
 * artificial variable, so there each function has its own. GDB would list those, so there a unit's functions share them.
 */
export class ReturnWriter {
  /** The entries of each variable's location list. */
  private readonly lists = new Map<string, { from: number; to: number; location: SectionWriter }[]>();
  private readonly location = new SectionWriter();
  private addressSize = 4;

  constructor(
    private readonly types: TypeWriter,
    private readonly areShared: boolean,
  ) {}

  /** Comes first among a function's children. */
  describe(frame: Frame, subprogram: Entry, result: ResultPlace | undefined): void {
    const type = underlying(subprogram.type);
    // Each debugger finds a number by itself, and GDB also a pointer or an enumerator.
    const isScalar = result === factsOf(type).result && !wasReshaped(subprogram);
    const isFound = isScalar && (this.areShared || type?.tag === DW_TAG.base_type);
    const place = isFound ? undefined : result;
    this.addressSize = subprogram.unit.addressSize;
    if (place) this.describeResult(frame, subprogram, place);
    this.describeStack(frame, subprogram);
    if (this.areShared) return;
    // It tells the result's type even where it has no location.
    if (place) this.writeVariable(NAMES.result, this.types.references.attribute(DW_AT.type, subprogram.type));
    this.finish();
  }

  finish(): void {
    if (this.lists.size === 0) return;
    const word = attribute.reference(DW_AT.type, this.types.base(NAMES.word, this.addressSize, DW_ATE.unsigned));
    for (const name of this.lists.keys()) this.writeVariable(name, word);
  }

  private describeResult(frame: Frame, subprogram: Entry, place: ResultPlace): void {
    const { ranges } = frame.values.layout.instance;
    this.location.truncate().u8(DW_OP.constu).uleb(NAMES.resultPlaces.indexOf(place)).u8(DW_OP.stack_value);
    for (let i = 0; i < ranges.length; i += 2) this.add(NAMES.resultPlace, frame, ranges[i], ranges[i + 1]);
    const { body, isStale } = frame.source;
    if ((place !== 'memory' && place !== 'object') || isStale) return;
    const writes = new LocalWrites(this.types.unit.job.program.module, body);
    this.translate(NAMES.result, frame, subprogram, AT_FIRST_PARAMETER, 0, writes.keptUntil(0, body.start));
  }

  private describeStack(frame: Frame, subprogram: Entry): void {
    const { frameCopy, frameEnd } = frame.source;
    if (!frameCopy || frameCopy.isRealigned) return;
    const top = new SectionWriter(8).u8(DW_OP.fbreg).sleb(frameCopy.size).u8(DW_OP.stack_value);
    this.translate(NAMES.stackOnEntry, frame, subprogram, top, frameCopy.from, frameEnd);
    // This is for assigning to, so it does not matter that callees change it.
    const { bounds, places } = frame.values.global(frameCopy.stackPointer, false);
    for (const [i, place] of places.entries()) {
      writeLocation(this.location.truncate(), place, this.addressSize);
      this.add(NAMES.stackPointer, frame, bounds[2 * i], bounds[2 * i + 1]);
    }
  }

  private translate(
    name: string,
    frame: Frame,
    { unit }: Entry,
    wasm: SectionWriter,
    from: CodeOffset,
    to: CodeOffset,
  ): void {
    const source = { bytes: wasm.view(), start: 0, end: wasm.length, from: 0, to: Infinity };
    const expression = this.types.unit.job.program.expressions.parse(source, unit);
    const target: Target = { size: unit.addressSize, isHostPointer: false, holdsPointers: false };
    frame.bind(expression, from, to, false);
    let ranges: Ranges = frame.values.layout.instance.ranges;
    if (from > 0 || to < END) ranges = intersect(frame.activation.code.nativeRanges(from, to), ranges);
    for (let i = 0; i < ranges.length; i += 2) {
      for (let at = ranges[i]; at < ranges[i + 1]; ) {
        const until = Math.min(ranges[i + 1], frame.seek(at));
        writeNativeLocation(this.location.truncate(), expression, frame, target);
        if (this.location.length > 0) this.add(name, frame, at, until);
        at = until;
      }
    }
  }

  private add(name: string, frame: Frame, from: number, to: number): void {
    const shift = frame.values.layout.instance.base - this.types.unit.base;
    const list = this.lists.get(name) ?? [];
    this.lists.set(name, list);
    const location = new SectionWriter(this.location.length).append(this.location);
    list.push({ from: from + shift, to: to + shift, location });
  }

  private writeVariable(name: string, type: Attribute): void {
    const attributes = [attribute.string(DW_AT.name, name), attribute.flag(DW_AT.artificial), type];
    const list = this.lists.get(name);
    if (list) {
      const section = this.types.unit.output.lists('.debug_loclists');
      attributes.push(attribute.location(section.length));
      for (const { from, to, location } of list)
        writeCountedExpression(writeLocationRange(section, from, to), location);
      section.u8(DW_LLE.end_of_list);
      this.lists.delete(name);
    }
    this.types.make(DW_TAG.variable, attributes);
  }
}
