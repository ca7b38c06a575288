import { DW_AT, DW_CC, DW_FORM, DW_OP, DW_TAG } from '../../src/read/dwarf/constants.js';
import type { Entry } from '../../src/read/dwarf/entry.js';
import { tolerate } from '../../src/read/errors.js';
import { Shape } from '../../writer/abbreviations.js';
import { Frame } from '../frame.js';
import { InstanceLines } from '../lines.js';
import type { Instance } from '../machine/instance.js';
import type { Activation } from '../machine/layout.js';
import { Values } from '../machine/values.js';
import { SourceFunction } from '../source/function.js';
import { linkageName } from '../source/names.js';
import { factsOf } from '../source/types.js';
import { EXTRA } from './plan.js';
import { ScopeWriter } from './scopes.js';
import type { SourceView } from './source-view.js';
import type { UnitWriter } from './unit-writer.js';

const FRAME_BASE = [1, DW_OP.call_frame_cfa];
const NAMED = [
  ...[DW_AT.name, DW_FORM.string, DW_AT.external, DW_FORM.flag_present],
  ...[DW_AT.calling_convention, DW_FORM.data1, DW_AT.frame_base, DW_FORM.exprloc],
];
const UNDESCRIBED = {
  whole: new Shape(DW_TAG.subprogram, true, [...NAMED, DW_AT.low_pc, DW_FORM.addr, DW_AT.high_pc, DW_FORM.udata]),
  split: new Shape(DW_TAG.subprogram, true, [...NAMED, DW_AT.ranges, DW_FORM.sec_offset]),
};

/** Writes a unit's native functions, each as a subprogram with its lines. */
export class FunctionWriter {
  /** The instances that are not written yet, by the index of their subprogram in the unit's source; -1 for none. */
  private readonly waiting = new Map<number, Instance[]>();

  constructor(
    private readonly writer: UnitWriter,
    instances: Instance[],
  ) {
    const { program } = writer.job;
    for (const instance of instances) {
      const index = program.describeFunction(instance.main.index)?.subprogram?.index ?? -1;
      const others = this.waiting.get(index);
      if (others) others.push(instance);
      else this.waiting.set(index, [instance]);
    }
  }

  writeAll(): void {
    const { source, tree, containers } = this.writer;
    for (const index of [...this.waiting.keys()].sort((a, b) => a - b)) {
      if (source && index >= 0) {
        const view = this.writer.view(source);
        if (this.waiting.has(index)) tree.writeGroup(view, tree.groupOf(source, index));
      } else {
        containers.leave();
        for (const instance of this.waiting.get(index) ?? []) this.write(instance);
      }
    }
  }

  /** Writes the native functions that a subprogram describes, if there are any, at the current position. */
  writeInstances(view: SourceView, index: number): void {
    const instances = view.unit === this.writer.source ? this.waiting.get(index) : undefined;
    if (!instances) return;
    this.waiting.delete(index);
    for (const instance of instances) this.write(instance);
  }

  private write(instance: Instance): void {
    const { writer } = this;
    const { job } = writer;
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
    new InstanceLines([...frames.values()], writer).write();
    const subprogram = frame.source.description?.subprogram;
    if (subprogram) this.writeDescribed(instance, frame.source, subprogram);
    else this.writeUndescribed(instance, frame.source);
    new ScopeWriter(writer, frame, frames).write(instance.ranges);
  }

  private writeDescribed(instance: Instance, source: SourceFunction, subprogram: Entry): void {
    const { copier, code, job } = this.writer;
    const noCall = !tolerate(() => this.returnsAsInC(source, subprogram), Boolean);
    const linkage =
      subprogram.has(DW_AT.linkage_name) || subprogram.has(DW_AT.MIPS_linkage_name)
        ? linkageName(subprogram)
        : undefined;
    const optional =
      (noCall ? EXTRA.noCall : 0) | (source.hasCallSites ? EXTRA.allCalls : 0) | (linkage ? EXTRA.linkageName : 0);
    copier.read(this.writer.view(subprogram.unit), subprogram.offset);
    const out = copier.write(code.extrasFor(instance.ranges) | EXTRA.frameBase | EXTRA.children | optional);
    code.write(instance.base, instance.ranges, instance.entry);
    out.bytes(FRAME_BASE);
    if (noCall) out.u8(DW_CC.nocall);
    if (linkage) out.u32(job.output.string(linkage));
  }

  private writeUndescribed(instance: Instance, source: SourceFunction): void {
    const { code, job } = this.writer;
    const out = job.output.entry(instance.ranges.length === 2 ? UNDESCRIBED.whole : UNDESCRIBED.split);
    out.cString(source.name).u8(DW_CC.nocall).bytes(FRAME_BASE);
    code.write(instance.base, instance.ranges, instance.entry);
  }

  /**
   * `DW_CC_nocall` makes GDB refuse to call a function, and also to show its result after `finish`. It can go where
   * the launcher forbids calls itself, and the result is where GDB will look.
   */
  private returnsAsInC({ signature }: SourceFunction, subprogram: Entry): boolean {
    const { guestAddresses, map } = this.writer.job;
    const convention = subprogram.holderOf(DW_AT.calling_convention)?.number(DW_AT.calling_convention);
    if (!guestAddresses || !signature || convention === DW_CC.nocall) return false;
    const { type } = subprogram;
    const result = factsOf(type).result;
    return !type || (result !== undefined && signature.results.join() === result && map.abiResults.includes(result));
  }
}
