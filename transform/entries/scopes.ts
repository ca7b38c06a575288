import { NO_INSTRUCTION } from '../../src/map/packed.js';
import { DW_AT, DW_TAG } from '../../src/read/dwarf/constants.js';
import type { Entry } from '../../src/read/dwarf/entry.js';
import { InputError } from '../../src/read/errors.js';
import type { CodeOffset, NativeOffset } from '../../src/read/offsets.js';
import { OP } from '../../src/read/wasm/instructions.js';
import { attribute } from '../../writer/attributes.js';
import { EntryBuilder } from '../../writer/entry-builder.js';
import type { Frame } from '../frame.js';
import type { Extent } from '../locations.js';
import type { Activation } from '../machine/code-layout.js';
import { intersect, normalize, type Ranges, take } from '../ranges.js';
import type { LossReason } from '../report.js';
import { asCodeOffset, isVariableTag } from '../source/variables.js';
import type { Containers } from './containers.js';
import type { Copier } from './copier.js';
import type { OutputUnit } from './output-unit.js';
import { VARIANT } from './placements.js';
import type { References } from './references.js';
import type { SourceView } from './source-view.js';
import type { TreeWriter } from './tree.js';
import type { VariableWriter } from './variables.js';

/** What the entries of code are written with. */
export interface CodeWriters {
  unit: OutputUnit;
  copier: Copier;
  references: References;
  containers: Containers;
  tree: TreeWriter;
  variables: VariableWriter;
}

interface Scope extends Extent {
  ranges: Ranges;
  /** What no child has taken yet, so that siblings never overlap. */
  free: Ranges;
  /** Whether it lies in an inlined call, where DWARF allows no call sites. */
  isInlined: boolean;
}

const CALLS: number[] = [OP.call, OP.callIndirect, OP.callRef];
/** An opcode and two padded indices. */
const MAX_CALL_SIZE = 11;

function scopeOver(ranges: Ranges, from: CodeOffset, to: CodeOffset, isInlined: boolean): Scope {
  return { from, to, ranges, free: ranges.slice(), isInlined };
}

/** Writes what lies inside one activation: blocks, inlined calls, labels, call sites and variables. */
export class ScopeWriter {
  private readonly base: number;
  /** The native compiler's inlined calls that have not found their scope yet. */
  private unplaced: Activation[];

  constructor(
    private readonly writers: CodeWriters,
    private readonly frame: Frame,
    private readonly frames: ReadonlyMap<Activation, Frame>,
    /** Collects where the ranges of the module's inlined calls start. */
    private readonly inlinedStarts: Set<NativeOffset>,
  ) {
    this.base = frame.values.layout.instance.base;
    this.unplaced = frame.activation.children;
  }

  /** Writes the children of the function's entry, and their terminator. */
  write(ranges: Ranges): void {
    const { source, activation } = this.frame;
    const subprogram = source.description?.subprogram;
    const scope = scopeOver(ranges, activation.body.start, activation.body.end, activation.parent !== undefined);
    if (subprogram) this.writeChildren(this.writers.unit.view(subprogram.unit), subprogram.index, scope);
    this.close(scope);
  }

  private writeChildren(view: SourceView, parent: number, scope: Scope): void {
    const { ends } = view.unit.entries;
    for (let index = parent + 1; index < ends[parent]; index = ends[index]) {
      // Each kind of child reads all that can fail before it writes anything.
      try {
        this.writeChild(view, index, scope);
      } catch (error) {
        if (!(error instanceof InputError)) throw error;
        this.writers.unit.job.ledger.onDamage(error);
        this.loseVariables(view, index, 'damaged');
      }
    }
  }

  private writeChild(view: SourceView, index: number, scope: Scope): void {
    const { tags, offsets } = view.unit.entries;
    const tag = tags[index];
    if (isVariableTag(tag)) this.writeVariable(view, index, scope);
    else if (tag === DW_TAG.call_site || tag === DW_TAG.GNU_call_site) this.writeCallSite(view, index, scope);
    else if (tag === DW_TAG.label) this.writeLabel(view, view.unit.entry(index), scope);
    else if (tag === DW_TAG.subprogram) this.writers.tree.write(view, index);
    else if (this.writers.copier.planOf(view, offsets[index]).hasCode) this.writeScope(view, index, scope);
    else if (tag === DW_TAG.lexical_block) this.writeChildren(view, index, scope);
    else if (tag === DW_TAG.inlined_subroutine) this.loseScope(view, index, 'dead-code');
    else if (tag === DW_TAG.GNU_formal_parameter_pack) this.writeChildren(view, index, scope);
    else this.writers.tree.write(view, index);
  }

  private writeScope(view: SourceView, index: number, parent: Scope): void {
    const { code } = this.frame.activation;
    const { tags, ends } = view.unit.entries;
    const entry = view.unit.entry(index);
    const wasm = entry.ranges().map(asCodeOffset);
    const isInlined = tags[index] === DW_TAG.inlined_subroutine;
    // A call that comes first in a loop has the `loop` in its range. The back edge would arrive in its middle.
    for (let i = 0; isInlined && i < wasm.length; i += 2) {
      const head = this.frame.source.structure.pastLoops(wasm[i]);
      if (head < wasm[i + 1]) wasm[i] = head;
    }
    let native = wasm.length > 0 ? code.nativeRanges(wasm[0], wasm[1]) : [];
    const start = native[0];
    if (wasm.length > 2) {
      for (let i = 2; i < wasm.length; i += 2)
        for (const bound of code.nativeRanges(wasm[i], wasm[i + 1])) native.push(bound);
      native = normalize(native);
    }
    const ranges = take(parent.free, native);
    if (ranges.length === 0) {
      const { activation } = this.frame;
      const isInBody = wasm.some((offset, i) => i % 2 === 0 && activation.holds(offset));
      this.loseScope(view, index, isInBody && native.length === 0 ? 'no-native-code' : 'dead-code');
      return;
    }
    const { copier, unit } = this.writers;
    if (isInlined) for (let i = 0; i < ranges.length; i += 2) this.inlinedStarts.add(ranges[i]);
    const hasChildren = ends[index] > index + 1 || this.unplaced.length > 0;
    copier.write(view, entry.offset, hasChildren, unit.code(this.base, ranges, start));
    if (!hasChildren) return;
    const extent = wasm.length > 2 ? normalize(wasm) : wasm;
    const scope = scopeOver(ranges, extent[0], extent[extent.length - 1], parent.isInlined || isInlined);
    this.writeChildren(view, index, scope);
    this.close(scope);
  }

  private loseScope(view: SourceView, index: number, reason: LossReason): void {
    const entry = view.unit.entry(index);
    const subject = entry.tag === DW_TAG.inlined_subroutine ? entry : 'a block';
    this.writers.unit.job.ledger.lose(reason, subject, this.frame.source.name);
    if (reason !== 'dead-code') this.loseVariables(view, index, reason);
  }

  private loseVariables({ unit }: SourceView, root: number, reason: LossReason): void {
    const { locations, name } = this.frame.source;
    for (let index = root; index < unit.entries.ends[root]; index++) {
      if (locations.has(index)) this.writers.unit.job.ledger.loseVariable(reason, unit.entry(index), name);
    }
  }

  private writeVariable(view: SourceView, index: number, scope: Scope): void {
    const hasChildren = view.unit.entries.ends[index] > index + 1;
    this.writers.variables.writeLocal(view, index, hasChildren, this.frame, scope);
    if (hasChildren) this.writers.tree.writeChildren(view, index);
  }

  private writeLabel(view: SourceView, label: Entry, scope: Scope): void {
    const { activation } = this.frame;
    const address = label.address(DW_AT.low_pc);
    const offset =
      address !== undefined && activation.holds(address) ? activation.code.firstMapped(address) : undefined;
    const [start] =
      offset === undefined ? [] : intersect(activation.code.nativeRanges(offset, offset + 1), scope.ranges);
    const added = start === undefined ? [] : [attribute.address(DW_AT.low_pc, this.base + start)];
    this.writers.copier.write(view, label.offset, false, added);
  }

  /** A call's native code is taken to end at its return address. Its parameters' places are Wasm's, and are left out. */
  private writeCallSite(view: SourceView, index: number, scope: Scope): void {
    const { copier, unit } = this.writers;
    const site = view.unit.entry(index);
    const isStandard = site.tag === DW_TAG.call_site;
    const isTailCall = site.has(isStandard ? DW_AT.call_tail_call : DW_AT.GNU_tail_call);
    const name = isStandard ? DW_AT.call_return_pc : DW_AT.low_pc;
    const after = site.address(name);
    const code = after === undefined || isTailCall || scope.isInlined ? [] : this.callCode(asCodeOffset(after));
    if (code.length === 0 || view.unit.entries.ends[index] > index + 1) {
      unit.job.ledger.lose('call-site-detail', this.frame.source.name);
    }
    for (let i = 1; i < code.length; i += 2) {
      copier.write(view, site.offset, false, [attribute.address(name, this.base + code[i])]);
    }
  }

  /** The native code of the call that ends at a Wasm offset, unless the native compiler inlined it. */
  private callCode(after: number): Ranges {
    const { activation } = this.frame;
    const { code } = this.writers.unit.job.program.module;
    for (let offset = after - 2; offset >= after - MAX_CALL_SIZE && activation.holds(offset); offset--) {
      if (!CALLS.includes(code[offset]) || activation.inlinesCallAt(offset)) continue;
      const ranges = activation.code.nativeRanges(offset, offset + 1);
      if (ranges.length > 0) return activation.code.owned ? intersect(ranges, activation.code.owned) : ranges;
    }
    return [];
  }

  /** Ends a scope, which takes those of the native compiler's inlined calls that lie in it and in none of its children. */
  private close(scope: Scope): void {
    const isHere = ({ ranges }: Activation): boolean => intersect(ranges, scope.free).length > 0;
    if (this.unplaced.length > 0) {
      const here = this.unplaced.filter(isHere);
      this.unplaced = this.unplaced.filter((activation) => !here.includes(activation));
      for (const activation of here) this.writeInlined(activation, take(scope.free, activation.ranges));
    }
    this.writers.unit.output.info.u8(0);
  }

  private writeInlined(activation: Activation, ranges: Ranges): void {
    const { unit, references } = this.writers;
    const callee = this.frames.get(activation) as Frame;
    const subprogram = callee.source.description?.subprogram;
    const { lines } = this.frame.source;
    const row = lines && activation.call !== NO_INSTRUCTION ? lines.rowAt(activation.call) : -1;
    const origin = subprogram && unit.job.ledger.tolerate(() => subprogram.reference(DW_AT.abstract_origin));
    const entry = new EntryBuilder(unit.output, DW_TAG.inlined_subroutine);
    const file = lines && row >= 0 ? unit.view(lines.header.unit).files.indexOf(lines.files[row]) : 0;
    if (lines && file > 0) {
      entry.number(DW_AT.call_file, file).number(DW_AT.call_line, lines.lines[row]);
      entry.number(DW_AT.call_column, lines.columns[row]);
    } else {
      // Without these two, GDB takes the call for a plain block, and shows its lines under the caller's name.
      entry.number(DW_AT.call_file, 0).number(DW_AT.call_line, 0);
    }
    const variant = origin ? VARIANT.plain : VARIANT.abstract;
    if (subprogram) entry.add(references.attribute(DW_AT.abstract_origin, origin ?? subprogram, variant));
    else entry.string(DW_AT.name, callee.source.name);
    entry.add(...unit.code(this.base, ranges, this.entryOf(callee))).write(true);
    new ScopeWriter(this.writers, callee, this.frames, this.inlinedStarts).write(ranges);
  }

  private entryOf({ activation }: Frame): NativeOffset | undefined {
    const offset = activation.code.firstMapped(activation.body.start);
    return offset === undefined ? undefined : activation.code.nativeRanges(offset, offset + 1)[0];
  }
}
