// Where Liftoff keeps things in a frame.
import type { MapFrameRow, MapValue } from '../../../map/types.js';
import { VALUE_SIZE, type ValueType } from '../../../read/wasm/types.js';

export const NO_FRAME: MapFrameRow = { from: 0, cfa: { register: 'rsp', offset: 8 } };
export const IN_FRAME: MapFrameRow = { from: 0, cfa: { register: 'rbp', offset: 16 }, saved: { rbp: -16 } };
export const PUSHED: MapFrameRow = { from: 1, cfa: { register: 'rsp', offset: 16 }, saved: { rbp: -16 } };

/** What lies at an offset from `rbp`. The return address and the saved `rbp` are between that and the CFA. */
export const inFrame = (slot: number): MapValue => ({ load: 'cfa', offset: slot - 16 });
export const CONTEXT_SLOT = -16;
export const FRAME_CONTEXT = inFrame(CONTEXT_SLOT);
const FIXED_FRAME_SIZE = 0x20;

export const alignUp = (offset: number, alignment: number): number => Math.ceil(offset / alignment) * alignment;

/** Each local's offset from `rbp`. Only references are aligned. */
export function frameSlots(locals: ValueType[]): number[] {
  let used = FIXED_FRAME_SIZE;
  return locals.map((type) => {
    used = alignUp(used + VALUE_SIZE[type], type === 'ref' ? VALUE_SIZE.ref : 1);
    return -used;
  });
}

/** Whether the code starts with `push rbp; mov rbp, rsp`. */
export const opensFrame = (code: Buffer): boolean => code.toString('hex', 0, 4) === '554889e5';
