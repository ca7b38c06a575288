import type { InstructionReader } from '../../../read/wasm/instructions.js';
import { CONTROL } from '../../shared/machine/store.js';
import { type Additions, instructionText } from './additions.js';
import type { Store } from './stores.js';

/** By the opcode of `memory.atomic.wait32` and `wait64`: the type of the expected value. */
export const WAITS: Record<number, string | undefined> = { 16646145: 'i32', 16646146: 'i64' };
const [NOT_EQUAL, TIMED_OUT] = [1, 2];
/** About how long a unit of fuel lasts, so that polls are as far apart as when the program runs. */
const NANOSECONDS_PER_FUEL = 20;

/**
 * A function that waits in slices, and polls between them. A notification that falls between two is like one that came
 * before the wait began, which every program has to expect: the value has then changed.
 */
export function slicedWait(added: Additions, store: Store, instruction: InstructionReader): number {
  const { opcode, second } = instruction;
  const { module } = added;
  const bytes = instructionText(added, instruction);
  return added.func(
    `wait.${bytes.slice(1)}`,
    `$address:${module.memories[second]?.is64 ? 'i64' : 'i32'} $expected:${WAITS[opcode]} $left:i64 -> i32`,
    '$slice:i64 $outcome:i32 $hasWaited:i32',
    `loop
       i32.const ${CONTROL.fuel} ${store.address} ${store.access('i32.load')}
       i64.extend_i32_u i64.const ${NANOSECONDS_PER_FUEL} i64.mul local.tee $slice
       ;; A negative time is for ever, and is the larger without its sign.
       local.get $left local.get $slice local.get $left i64.lt_u select local.set $slice
       local.get $address local.get $expected local.get $slice ${bytes} local.tee $outcome
       i32.const ${NOT_EQUAL} i32.eq local.get $hasWaited i32.and if i32.const 0 return end
       local.get $left i64.const 0 i64.ge_s if local.get $left local.get $slice i64.sub local.set $left end
       local.get $outcome i32.const ${TIMED_OUT} i32.eq local.get $left i64.const 0 i64.ne i32.and if
         call $poll i32.const 1 local.set $hasWaited br 1
       end
     end
     local.get $outcome`,
  );
}
