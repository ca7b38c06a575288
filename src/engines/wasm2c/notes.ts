import type { OffsetMap } from '../../map/types.js';
import type { Composition } from './compose.js';

const LISTED_NAMES = 5;

/** What the report says about the C compiler's part. */
export function notesOn({ isExact, tally, mixed, program }: Composition, map: OffsetMap): string[] {
  const notes: string[] = [];
  if (!isExact) {
    notes.push(
      "Values come from an optimized build of unpinned C: they are only as good as the C compiler's own debug " +
        'information, so some are missing and a few may be out of date. For exact ones, run redwarf pin on the C before compiling it.',
    );
  }
  if ([...program.sources.values()].some(({ pinning }) => pinning === 'locals')) {
    notes.push('Values that are only on the operand stack are missing. To have them, pin the C with --operands.');
  }
  if (tally.dropped > 0) {
    notes.push(`${tally.dropped} of the C compiler's locations depend on a caller or on a type, and were left out.`);
  }
  if (map.functions.every(({ values }) => !values?.length)) {
    notes.push("The C compiler's DWARF has no variables. Compile the generated C with a full -g to have them.");
  }
  if (mixed.length > 0) {
    const names = `${mixed.slice(0, LISTED_NAMES).join(', ')}${mixed.length > LISTED_NAMES ? ' and others' : ''}`;
    notes.push(`Guest code that was inlined into ${names} shows as generated C there. redwarf pin prevents that.`);
  }
  if (!map.context && map.memories?.length) {
    notes.push(
      "The guest's globals are readable only in its own frames. If the host has one static instance, name it with --instance.",
    );
  }
  return notes;
}
