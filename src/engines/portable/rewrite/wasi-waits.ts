// A program that sleeps or waits for the terminal does so in slices, and lets the debugger in between them.
import type { Additions } from './additions.js';
import type { Store } from './stores.js';
import { scratch } from './stream-channel.js';

/** By WASI's function: ours, which takes the same. */
export const WAITING_CALLS = new Map([
  ['fd_read', 'readInSlices'],
  ['poll_oneoff', 'sleepInSlices'],
]);

const SLICE_NANOSECONDS = 50_000_000;
/** From WASI's `typenames.witx`. */
const SUBSCRIPTION = { type: 8, clock: 16, timeout: 24, flags: 40, size: 48 };
const EVENT = { type: 10 };
const FDSTAT = { type: 0, flags: 2 };
const [MONOTONIC_CLOCK, FD_READ, CHARACTER_DEVICE, NONBLOCK] = [1, 1, 2, 4];
/** Offsets in the scratch space. There is room for two subscriptions and their events. */
const AT = { subscriptions: 256, events: 352, count: 416, copy: 424 };

export function defineWaits(added: Additions, store: Store): void {
  const at = (offset: number): string => scratch(store, offset);
  // With two subscriptions, input ends it too. Says whether its time ran out.
  added.func(
    'nap',
    '$time:i64 $subscriptions:i32 -> i32',
    '',
    `${at(AT.subscriptions)} i32.const ${MONOTONIC_CLOCK} i32.store offset=${SUBSCRIPTION.clock}
     ${at(AT.subscriptions)} local.get $time i64.store offset=${SUBSCRIPTION.timeout}
     ${at(AT.subscriptions + SUBSCRIPTION.size)} i32.const ${FD_READ} i32.store8 offset=${SUBSCRIPTION.type}
     ${at(AT.subscriptions)} ${at(AT.events)} local.get $subscriptions ${at(AT.count)} call $poll_oneoff i32.eqz
     ${at(AT.count)} i32.load i32.const 1 i32.eq i32.and
     ${at(AT.events)} i32.load8_u offset=${EVENT.type} i32.eqz i32.and`,
  );
  added.func(
    'readInSlices',
    'i32 i32 i32 i32 -> i32',
    '',
    `block
       global.get $isAlone local.get 0 i32.or br_if 0
       i32.const 0 ${at(AT.copy)} call $fd_fdstat_get br_if 0
       ${at(AT.copy + FDSTAT.type)} i32.load8_u i32.const ${CHARACTER_DEVICE} i32.ne br_if 0
       ${at(AT.copy + FDSTAT.flags)} i32.load8_u i32.const ${NONBLOCK} i32.and br_if 0
       loop i64.const ${SLICE_NANOSECONDS} i32.const 2 call $nap if call $poll br 1 end end
     end
     local.get 0 local.get 1 local.get 2 local.get 3 call $fd_read call $poll`,
  );
  added.func(
    'sleepInSlices',
    '$subscriptions:i32 i32 $count:i32 i32 -> i32',
    '$left:i64',
    `block
       global.get $isAlone local.get $count i32.const 1 i32.ne i32.or br_if 0
       ;; Only a clock, and only for a length of time.
       local.get $subscriptions i32.load8_u offset=${SUBSCRIPTION.type} br_if 0
       local.get $subscriptions i32.load16_u offset=${SUBSCRIPTION.flags} br_if 0
       local.get $subscriptions i64.load offset=${SUBSCRIPTION.timeout} local.set $left
       loop local.get $left i64.const ${SLICE_NANOSECONDS} i64.gt_u if
         i64.const ${SLICE_NANOSECONDS} i32.const 1 call $nap drop call $poll
         local.get $left i64.const ${SLICE_NANOSECONDS} i64.sub local.set $left
         br 1
       end end
       ${at(AT.copy)} local.get $subscriptions i32.const ${SUBSCRIPTION.size} memory.copy
       ${at(AT.copy)} local.get $left i64.store offset=${SUBSCRIPTION.timeout}
       ${at(AT.copy)} local.set $subscriptions
     end
     local.get $subscriptions local.get 1 local.get $count local.get 3 call $poll_oneoff call $poll`,
  );
}
