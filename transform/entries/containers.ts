import { DW_TAG } from '../../src/read/dwarf/constants.js';
import type { DebugOutput } from '../../writer/debug-output.js';
import { HIDDEN_CONTAINER } from '../workarounds/gdb.js';
import type { Copier } from './copier.js';
import type { SourceView } from './source-view.js';

export const isNamespaceTag = (tag: number): boolean => tag === DW_TAG.namespace || tag === DW_TAG.module;

/** Keeps the right namespaces open around what is written next. Namespaces may be reopened, so any order works. */
export class Containers {
  private view: SourceView | undefined = undefined;
  /** The entry indices of the open namespaces, outermost first. */
  private readonly open: number[] = [];
  private isHidden = false;

  constructor(
    private readonly output: DebugOutput,
    private readonly copier: Copier,
  ) {}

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
      this.copier.write(view, offsets[namespace], true);
      open.push(namespace);
    }
  }

  /** For stand-in types, which must not be found by name. */
  enterHidden(): void {
    if (this.isHidden) return;
    this.leave();
    this.output.entry(HIDDEN_CONTAINER);
    this.isHidden = true;
  }

  /** Returns to the unit's top level. */
  leave(): void {
    this.closeTo(0);
    if (this.isHidden) this.output.info.u8(0);
    this.isHidden = false;
  }

  private closeTo(depth: number): void {
    for (; this.open.length > depth; this.open.pop()) this.output.info.u8(0);
  }
}
