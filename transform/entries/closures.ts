import { DW_TAG } from '../../src/read/dwarf/constants.js';
import type { Entry } from '../../src/read/dwarf/entry.js';
import { VARIANT } from './placements.js';
import { EXTRA } from './plan.js';
import type { SourceView } from './source-view.js';
import type { UnitWriter } from './unit-writer.js';

/**
 * Writes a lambda's class. LLDB evaluates no expression in a lambda whose member `this` is not a host pointer, so to
 * LLDB that member has another name.
 */
export function writeClosure({ copier, references, tree, job }: UnitWriter, view: SourceView, closure: Entry): void {
  copier.write(EXTRA.children);
  for (const child of closure.children()) {
    if (child.tag === DW_TAG.member && job.ledger.tolerate(() => child.name) === 'this') {
      copier.read(view, child.offset);
      copier.write(EXTRA.childless | EXTRA.specification);
      references.writeTo(child, VARIANT.concealed);
    } else tree.write(view, child.index);
  }
  job.output.info.u8(0);
}
