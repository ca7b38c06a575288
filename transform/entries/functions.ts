import { DW_AT, DW_CC, DW_OP, DW_TAG } from '../../src/read/dwarf/constants.js';
import type { Entry } from '../../src/read/dwarf/entry.js';
import { unlessDamaged } from '../../src/read/errors.js';
import { attribute } from '../../writer/attributes.js';
import { EntryBuilder } from '../../writer/entry-builder.js';
import { SectionWriter } from '../../writer/section.js';
import { Frame } from '../frame.js';
import { InstanceLines } from '../lines.js';
import type { Activation } from '../machine/code-layout.js';
import type { Instance } from '../machine/instance.js';
import { Values } from '../machine/values.js';
import { isReturnedInMemory } from '../pointers/flat.js';
import { SourceFunction } from '../source/function.js';
import { linkageName } from '../source/names.js';
import { isWideNumber, type ResultPlace, resultPlace, wasReshaped } from '../source/results.js';
import { factsOf } from '../source/types.js';
import { VARIANT } from './placements.js';
import type { ReturnWriter } from './returns.js';
import { type CodeWriters, ScopeWriter } from './scopes.js';
import type { SourceView } from './source-view.js';
import { groupOf } from './tree.js';

const FRAME_BASE = attribute.expression(DW_AT.frame_base, new SectionWriter(1).u8(DW_OP.call_frame_cfa));
const NO_CALL = attribute.byte(DW_AT.calling_convention, DW_CC.nocall);
const UNKNOWN = { place: 'unknown' } as const;

/** Writes a unit's native functions, each as a subprogram with its lines. */
export class FunctionWriter {
  /** The instances that are not written yet, by the index of their subprogram in the unit's source; -1 for none. */
  private readonly waiting = new Map<number, Instance[]>();

  constructor(
    private readonly writers: CodeWriters,
    instances: Instance[],
    private readonly returns: ReturnWriter | undefined,
  ) {
    const { program } = writers.unit.job;
    for (const instance of instances) {
      const index = program.describeFunction(instance.main.index)?.subprogram?.index ?? -1;
      const others = this.waiting.get(index);
      if (others) others.push(instance);
      else this.waiting.set(index, [instance]);
    }
  }

  writeAll(): void {
    const { unit, tree, containers } = this.writers;
    const { source } = unit;
    for (const index of [...this.waiting.keys()].sort((a, b) => a - b)) {
      if (source && index >= 0) {
        if (this.waiting.has(index)) tree.writeGroup(unit.view(source), groupOf(source, index));
      } else {
        containers.leave();
        for (const instance of this.waiting.get(index) ?? []) this.write(instance);
      }
    }
  }

  /** Writes the native functions that a subprogram describes, if there are any, at the current position. */
  writeInstances(view: SourceView, index: number): void {
    const instances = view.unit === this.writers.unit.source ? this.waiting.get(index) : undefined;
    if (!instances) return;
    this.waiting.delete(index);
    for (const instance of instances) this.write(instance);
  }

  private write(instance: Instance): void {
    const { unit } = this.writers;
    const { job } = unit;
    job.onFunction?.();
    const values = new Values(instance, job);
    const frames = new Map<Activation, Frame>();
    const sources = new Map<number, SourceFunction>();
    for (const pending = [values.layout.outermost]; pending.length > 0; ) {
      const activation = pending.pop() as Activation;
      const source = sources.get(activation.body.index) ?? new SourceFunction(job.program, activation.body, job.ledger);
      sources.set(activation.body.index, source);
      frames.set(activation, new Frame(activation, source, values, job));
      for (const child of activation.children) pending.push(child);
    }
    const frame = frames.get(values.layout.outermost) as Frame;
    const subprogram = frame.source.description?.subprogram;
    if (subprogram) this.writeDescribed(instance, frame, subprogram);
    else this.writeUndescribed(instance, frame.source);
    const inlinedStarts = new Set<number>();
    new ScopeWriter(this.writers, frame, frames, inlinedStarts).write(instance.ranges);
    new InstanceLines([...frames.values()], unit).write(inlinedStarts);
  }

  private writeDescribed({ base, ranges, entry }: Instance, frame: Frame, subprogram: Entry): void {
    const { copier, unit } = this.writers;
    const { source } = frame;
    const { addressing, map } = unit.job;
    const { place } =
      unlessDamaged(() => ({ place: resultPlace(subprogram, source.signature, map.abiResults) })) ?? UNKNOWN;
    const added = [...unit.code(base, ranges, entry), FRAME_BASE];
    const isCallable = unlessDamaged(() => source.signature && this.isCallable(subprogram, place));
    if (!isCallable) added.push(NO_CALL);
    if (source.hasCallSites) added.push(attribute.flag(DW_AT.call_all_calls));
    const hasLinkage = subprogram.has(DW_AT.linkage_name) || subprogram.has(DW_AT.MIPS_linkage_name);
    const linkage = hasLinkage && linkageName(subprogram);
    if (linkage) added.push(attribute.string(DW_AT.linkage_name, linkage));
    const type =
      addressing.isForLldb && (place === 'unknown' || (addressing.flat && !isCallable))
        ? VARIANT.concealed
        : VARIANT.plain;
    copier.write(unit.view(subprogram.unit), subprogram.offset, true, added, type);
    // The imaginary machine's server leaves the script only what GDB cannot take from anywhere, as a 128-bit integer.
    if (addressing.flat && (isCallable || place !== 'memory')) return;
    unlessDamaged(() => this.returns?.describe(frame, subprogram, place));
  }

  private writeUndescribed({ base, ranges, entry }: Instance, { name }: SourceFunction): void {
    const { unit } = this.writers;
    const subprogram = new EntryBuilder(unit.output, DW_TAG.subprogram).add(attribute.inlineString(DW_AT.name, name));
    subprogram
      .flag(DW_AT.external)
      .add(NO_CALL, FRAME_BASE, ...unit.code(base, ranges, entry))
      .write(true);
  }

  /**
   * `DW_CC_nocall` makes GDB refuse to call a function, and also to show its result after `finish`. It can go where
   * the launcher forbids calls itself, and the result is where GDB will look, or the script can put it there.
   */
  private isCallable(subprogram: Entry, place: ResultPlace | undefined): boolean {
    const { addressing, map } = this.writers.unit.job;
    if (!addressing.forbidsCalls || place === 'unknown' || wasReshaped(subprogram)) return false;
    const { type } = subprogram;
    if (!place || factsOf(type).result === place) return true;
    if (addressing.flat) return map.arch === 'i386' && (place === 'empty' || isReturnedInMemory(type));
    return map.arch === 'x86_64' && !isWideNumber(type);
  }
}
