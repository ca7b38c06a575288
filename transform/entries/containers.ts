import { DW_TAG } from '../../src/read/dwarf/constants.js';
import { Shape } from '../../writer/abbreviations.js';
import type { SourceView } from './source-view.js';
import type { UnitWriter } from './unit-writer.js';

/** GDB does not look inside an entry with a tag that it does not know, so what stands there takes no name. */
const HIDDEN = new Shape(DW_TAG.lo_user + 0x1777, true, []);

export const isNamespaceTag = (tag: number): boolean => tag === DW_TAG.namespace || tag === DW_TAG.module;

/** Keeps the right namespaces open around what is written next. Namespaces may be reopened, so any order works. */
export class Containers {
  private view: SourceView | undefined = undefined;
  /** The entry indices of the open namespaces, outermost first. */
  private readonly open: number[] = [];
  private isHidden = false;

  constructor(private readonly writer: UnitWriter) {}

  /** Opens the namespaces that hold an entry. */
  enter(view: SourceView, index: number): void {
    const { parents, tags, offsets } = view.unit.entries;
    const { open } = this;
    if (view !== this.view || this.isHidden) this.leave();
    this.view = view;
    if (parents[index] === (open.at(-1) ?? 0)) return;
    const wanted: number[] = [];
    for (let at = parents[index]; at > 0; at = parents[at]) if (isNamespaceTag(tags[at])) wanted.unshift(at);
    let shared = 0;
    while (shared < open.length && open[shared] === wanted[shared]) shared++;
    this.closeTo(shared);
    for (const namespace of wanted.slice(shared)) {
      this.writer.copier.read(view, offsets[namespace]);
      this.writer.copier.write(0);
      open.push(namespace);
    }
  }

  /** For stand-in types, which must not be found by name. */
  enterHidden(): void {
    if (this.isHidden) return;
    this.leave();
    this.writer.job.output.entry(HIDDEN);
    this.isHidden = true;
  }

  /** Returns to the unit's top level. */
  leave(): void {
    this.closeTo(0);
    if (this.isHidden) this.writer.job.output.info.u8(0);
    this.isHidden = false;
  }

  private closeTo(depth: number): void {
    for (; this.open.length > depth; this.open.pop()) this.writer.job.output.info.u8(0);
  }
}
