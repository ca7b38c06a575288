// WAMR prints three kinds of offset alike. Its AOT code gives the instruction's, in the file. Its classic interpreter
// gives how far it had read. Its fast interpreter counts in code of its own, which says nothing of the module's.
import type { CodeOffset } from '../../../read/offsets.js';
import { OP } from '../../../read/wasm/instructions.js';
import type { ParsedFrame } from './formats.js';
import { isCall, type Placement, type Suspect } from './suspect.js';

/** `unreachable`, indirect calls, table and memory accesses, divisions, truncations, and all that has a prefix. */
const TRAPPING = [
  [OP.unreachable, OP.unreachable],
  [OP.callIndirect, OP.callIndirect],
  [0x25, 0x3e],
  [0x6d, 0x70],
  [0x7f, 0x82],
  [0xa8, 0xab],
  [0xae, 0xb1],
  [0xfb, 0xfe],
];

/** Gives the placements their offsets, where just one kind puts each caller at a call. */
export function addWamrOffsets(suspect: Suspect, frames: ParsedFrame[], placements: (Placement | undefined)[]): void {
  const { module } = suspect;
  const starts = suspect.locator.startsOf(module);
  const read = (isClassic: boolean): (CodeOffset | undefined)[] | undefined => {
    const offsets: (CodeOffset | undefined)[] = [];
    for (const [i, { offset, isCaller }] of frames.entries()) {
      const body = placements[i]?.body;
      if (!body || !offset) continue;
      const printed = offset - module.codeStart;
      if (module.bodyAt(printed) !== body || ((isCaller || !isClassic) && !starts.has(printed))) return undefined;
      const at = isClassic ? starts.startOf(printed - 1) : printed;
      const opcode = module.code[at];
      if (isCaller && !isCall(opcode)) return undefined;
      // A fault that the processor catches leaves the top frame's offset where it was last stored.
      if (isCaller || TRAPPING.some(([first, last]) => first <= opcode && opcode <= last)) offsets[i] = at;
    }
    return offsets.length > 0 ? offsets : undefined;
  };
  const [offsets, rival] = [read(true), read(false)].filter((each) => each !== undefined);
  if (!offsets || rival) return;
  for (const [i, placement] of placements.entries()) if (placement) placement.offset = offsets[i];
}
