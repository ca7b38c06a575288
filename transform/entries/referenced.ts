import { DW_AT, DW_TAG } from '../../src/read/dwarf/constants.js';
import { attribute } from '../../writer/attributes.js';
import { VARIANT } from './placements.js';
import type { References, Wanted } from './references.js';
import type { SourceView } from './source-view.js';
import { groupOf, type TreeWriter } from './tree.js';
import type { TypeWriter } from './type-writer.js';

/** In this order, neighbours share their namespaces. */
const inWritingOrder = (a: Wanted, b: Wanted): number =>
  a.variant - b.variant || a.view.unit.offset - b.view.unit.offset || a.group - b.group;

const isWritten = ({ view, offset, variant }: Wanted): boolean => view.placements.has(offset, variant);

const isFunction = ({ unit }: SourceView, index: number): boolean => unit.entries.tags[index] === DW_TAG.subprogram;

/** A class is written once, so it waits for the functions, which may refer to its methods. */
function functionsFirst(round: Wanted[], { usedFunctions, wanted }: References): Wanted[] {
  for (const { view, index, offset } of round) if (isFunction(view, index)) usedFunctions.add(offset);
  const functions = round.filter(({ view, group }) => isFunction(view, group));
  if (functions.length === 0) return round;
  for (const other of round) if (!isFunction(other.view, other.group)) wanted.push(other);
  return functions;
}

/** Writes the targets that are still missing, then theirs, and so on. So nothing else needs to be written. */
export function writeReferenced(types: TypeWriter, tree: TreeWriter): void {
  const { references, unit } = types;
  const unwritable: Wanted[] = [];
  const locate = (wanted: Wanted): boolean => {
    const { view, offset, variant } = wanted;
    wanted.index = view.unit.entries.indexAt(offset);
    if (wanted.index > 0) wanted.group = variant === VARIANT.plain ? groupOf(view.unit, wanted.index) : wanted.index;
    else {
      references.reportMissing(offset);
      unwritable.push(wanted);
    }
    return wanted.index > 0;
  };
  while (references.wanted.length > 0) {
    const round = references.wanted.splice(0).filter((wanted) => !isWritten(wanted) && locate(wanted));
    const ready = unit.job.omitsUnusedMethods ? functionsFirst(round, references) : round;
    for (const wanted of ready.sort(inWritingOrder)) {
      const { view, variant, index, group } = wanted;
      if (isWritten(wanted)) continue;
      if (group !== index && !view.placements.has(view.unit.entries.offsets[group], VARIANT.plain))
        tree.writeGroup(view, group);
      if (!isWritten(wanted)) unit.job.ledger.tolerate(() => tree.writeOnDemand(view, index, variant));
      if (!isWritten(wanted)) unwritable.push(wanted);
    }
  }
  if (references.broken.length === 0 && unwritable.every(isWritten)) return;
  types.containers.leave();
  const placeholder = types.make(DW_TAG.unspecified_type, [attribute.string(DW_AT.name, '<damaged>')]);
  for (const site of references.broken) unit.output.info.patchU32(site, placeholder);
  for (const { view, offset, variant } of unwritable) view.placements.record(offset, variant, placeholder);
}
