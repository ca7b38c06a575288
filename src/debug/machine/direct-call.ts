// LLDB calls a function only through machine code that it compiles. So its script asks for the whole call in one packet.
import { EVENT } from '../../engines/shared/machine/store.js';
import { Refusal } from '../calls/refusal.js';
import { CallBuilder } from './calls.js';
import type { Process } from './process.js';
import { numberIn } from './registers.js';
import type { Thread } from './thread.js';

/** From `debugger/redwarf_for_lldb/flat.py`. Bytes are in hex. */
export interface DirectCall {
  thread: number;
  /** A function's address, or a pointer to it. */
  target: number;
  /** If this method is virtual, the first argument's class decides. */
  method?: string;
  arguments: (string | { pointee: string })[];
}

const POINTER = 4;
/** Between the frames and those of the call. */
const GAP = 16;

/** Gives an address with a copy of the result. Breakpoints do not stop the call, and other threads stay stopped. */
export async function callDirectly(process: Process, request: DirectCall): Promise<number> {
  const thread = process.threads.find(({ id }) => id === request.thread) as Thread;
  const builder = new CallBuilder(thread);
  const bytesOf = (hex: string): Buffer => Buffer.from(hex, 'hex');
  const given = request.arguments.map((it) =>
    typeof it === 'string' ? bytesOf(it) : { pointee: bytesOf(it.pointee) },
  );
  const follow = async (address: number): Promise<number> => numberIn(await thread.read(address, POINTER));
  const slot = request.method === undefined ? undefined : builder.known.virtualSlot(request.method);
  const target =
    slot === undefined ? request.target : await follow((await follow(numberIn(given[0] as Buffer))) + POINTER * slot);

  const site = { sp: thread.place.sp - GAP, returnAddress: thread.image.host };
  const call = await builder.build(target, site, () => ({ wanted: site.sp, given }));
  const [registers, depth] = [new Map(thread.changed), thread.calls.length];
  process.plannedCalls.set(thread, call);
  thread.isFresh = false;
  do {
    const stop = await process.resume((each) => (each === thread ? { step: false } : undefined));
    if (!('thread' in stop)) throw new Refusal('the program has ended in the call');
    if (stop.reason.kind === 'trap' && thread.guest?.status?.event !== EVENT.failed)
      throw new Refusal(`it has trapped (${stop.reason.trap}), and the program will end when it goes on`);
    if (stop.reason.kind === 'trap') throw new Refusal(`it has trapped (${stop.reason.trap})`);
  } while (thread.calls.length > depth);
  thread.changed.clear();
  for (const [register, bytes] of registers) thread.changed.set(register, bytes);
  return thread.keep(thread.scratch.get(site.sp) as Buffer);
}
