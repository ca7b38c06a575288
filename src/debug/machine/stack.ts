// Turns the records in the store, where each callee has saved its callers' registers, into the frames that the map describes.
import type { MachineImage } from '../../engines/shared/machine/machine.js';
import { COUNT_BITS, recordSize, stackStart, WORD } from '../../engines/shared/machine/store.js';

export interface Frame {
  /** The function's, from 1. */
  number: number;
  /** Where it has stopped, or where a call will return to. */
  pc: number;
  /** The offset in the store of each of its registers. */
  registers: number[];
  /** The function was called by the debugger, and not by the next frame. */
  isCalled: boolean;
  /** The stack pointer while it runs. */
  address: number;
  returnAddress: number;
}

/** Where a debugger has left the return address of a call that it made, and that address. */
export interface CallSite {
  sp: number;
  returnAddress: number;
}

/** Innermost first. `records` is the stack in the store; `calls` are the debugger's that are under way, outermost first. */
export function readFrames(image: MachineImage, records: Buffer, start: number, calls: CallSite[]): Frame[] {
  const { module, layout, code, host, processor } = image;
  const first = stackStart(layout.globals.length);
  const frames: Frame[] = [];
  const whereabouts: number[] = [];
  let [number, count, pc] = [0, layout.registerCount, 0];
  for (let end = records.length; end > 0; ) {
    const at = end - recordSize(count);
    if (at < 0 || number > module.bodies.length) throw new Error("the program has overwritten redwarf's stack");
    if (number > 0) {
      const address = code + module.bodies[number - 1].start + pc;
      frames.push({
        number,
        pc: address,
        registers: whereabouts.slice(0, count),
        isCalled: false,
        address: 0,
        returnAddress: 0,
      });
    } else if (frames.length > 0) frames[frames.length - 1].isCalled = true;
    for (let register = 0; register < count; register++) whereabouts[register] = first + at + WORD * (1 + register);
    // A caller's PC is in its call. That of a function that has stopped is exact.
    pc = records.readUInt32LE(at) + Number(number > 0);
    const frame = records.readUInt32LE(at + 4);
    [number, count, end] = [frame >>> COUNT_BITS, frame % 2 ** COUNT_BITS, at];
  }

  let [address, returnAddress, called] = [start, host, 0];
  for (const frame of frames.toReversed()) {
    const site = frame.isCalled ? calls[called++] : undefined;
    if (site) [address, returnAddress] = [site.sp + processor.wordSize, site.returnAddress];
    address -= recordSize(frame.registers.length);
    Object.assign(frame, { address, returnAddress });
    returnAddress = frame.pc;
  }
  return frames;
}
