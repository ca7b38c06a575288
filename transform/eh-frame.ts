import { parseMap } from '../src/map/parse.js';
import { REGISTERS } from '../src/map/registers.js';
import type { OffsetMap } from '../src/map/types.js';
import { byAddress, verifyDisjoint } from '../src/map/verify.js';
import { type EhFrame, writeEhFrame } from '../writer/eh-frame.js';

export type { EhFrame };

export interface EhFrameOptions {
  /** Added to the map's addresses, when the code is loaded elsewhere. */
  bias?: number | bigint;
}

/** A run-time unwind table for `__register_frame`, covering each function and stub that has `frame` rows. */
export function ehFrame(map: OffsetMap, { bias = 0 }: EhFrameOptions = {}): EhFrame {
  const parsed = parseMap(map);
  verifyDisjoint(parsed);
  const { stackPointer, returnAddress } = REGISTERS[parsed.arch];
  const code = [...parsed.functions, ...parsed.stubs.map((stub) => ({ ...stub, clobbered: [] }))]
    .filter(({ frame, size }) => frame.length > 0 && size > 0)
    .sort(byAddress)
    .map(({ address, size, frame, clobbered }) => ({ address: address + BigInt(bias), size, rows: frame, clobbered }));
  // A run-time unwinder never reads scratch registers, and some refuse rules for vector registers.
  const convention = { stackPointer, returnAddress, pushed: parsed.arch === 'x86_64' ? 8 : 0, scratch: [] };
  return writeEhFrame(convention, code);
}
