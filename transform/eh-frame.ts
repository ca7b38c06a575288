import { parseMap } from '../src/map/parse.js';
import type { OffsetMap } from '../src/map/types.js';
import { verifyDisjoint } from '../src/map/verify.js';
import { type EhFrame, writeEhFrame } from '../writer/eh-frame.js';
import { callConvention, unwoundCode } from './unwind.js';

export type { EhFrame };

export interface EhFrameOptions {
  /** Added to the map's addresses, when the code is loaded elsewhere. */
  bias?: number | bigint;
}

/** A run-time unwind table for `__register_frame`, covering each function and stub that has `frame` rows. */
export function ehFrame(map: OffsetMap, { bias = 0 }: EhFrameOptions = {}): EhFrame {
  const parsed = parseMap(map);
  verifyDisjoint(parsed);
  // A run-time unwinder never reads scratch registers, and some refuse rules for vector registers.
  return writeEhFrame({ ...callConvention(parsed.arch), scratch: [] }, unwoundCode(parsed, BigInt(bias)));
}
