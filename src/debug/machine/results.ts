import { isReturnedInMemory } from '../../../transform/pointers/flat.js';
import { COUNT_BITS, EVENT } from '../../engines/shared/machine/store.js';
import { unlessDamaged } from '../../read/errors.js';
import type { Call } from './calls.js';
import type { Status } from './guest.js';
import { extendedFloat } from './registers.js';
import type { Thread } from './thread.js';

/** Puts the last result where the debugger will look. `call` is one of its own that has just ended. */
export async function showResult(thread: Thread, { result, returner, event }: Status, call?: Call): Promise<void> {
  const { image, registers, changed, scratch } = thread;
  const { arch, wordSize } = image.processor;
  const set = (name: string, bytes: Buffer): unknown => changed.set(registers.numberOf(name), bytes);
  for (const [space, at, bytes] of call?.after ?? []) thread.guest?.write(space, at, bytes);
  const body = call?.body ?? image.module.bodies[(returner >>> COUNT_BITS) - 1];
  if (!body || event === EVENT.failed) return;
  set('ax', result);
  if (arch === 'x86_64') {
    set('xmm0', result);
    return;
  }
  const [type] = image.module.signature(body.index).results;
  if (type === 'i64') set('dx', result.subarray(wordSize));
  if (type === 'f32' || type === 'f64') set('st0', extendedFloat(result, type));
  if (type && unlessDamaged(() => isReturnedInMemory(image.program.describeFunction(body.index)?.subprogram?.type))) {
    scratch.set(thread.resultAddress, result);
    set('ax', registers.word(thread.resultAddress));
  }
  if (!call) return;
  set('ip', registers.word(call.returnAddress));
  set('sp', registers.word(call.sp + wordSize));
  set('bp', call.registers.get(registers.numberOf('bp')) ?? registers.word(0));
  const { wanted, size, given } = call.result;
  if (wanted === undefined) return;
  scratch.set(wanted, given === undefined ? result : await thread.read(given, size));
  set('ax', registers.word(wanted));
}
