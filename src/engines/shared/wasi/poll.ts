// Clocks, and waiting for them or for files.
import type { Descriptors } from './descriptors.js';
import { errorNumber, fail } from './errors.js';
import type { GuestMemory } from './memory.js';
import type { Readiness, System } from './system.js';

const SUBSCRIPTION = { type: 8, subject: 16, timeout: 24, flags: 40, size: 48 };
const EVENT_SIZE = 32;
const TYPE = { clock: 0, read: 1, write: 2 };
const [MONOTONIC, CLOCK_COUNT] = [1, 4];
const IS_ABSOLUTE = 1;

interface Subscription {
  userData: bigint;
  type: number;
  /** The host's descriptor, or else -1. */
  fd: number;
  error: number;
  millisecondsLeft(): number;
}

const known = (clock: number): number => (clock < CLOCK_COUNT ? clock : fail('EINVAL'));
const clocksOf =
  (system: System) =>
  (clock: number): bigint =>
    system.readClock('clock_gettime', known(clock));

function subscribe(bytes: Buffer, descriptors: Descriptors, now: (clock: number) => bigint): Subscription {
  const [type, subject] = [bytes[SUBSCRIPTION.type], bytes.readUInt32LE(SUBSCRIPTION.subject)];
  const common = { userData: bytes.readBigUInt64LE(0), type, fd: -1, error: 0 };
  try {
    if (type > TYPE.write) fail('EINVAL');
    if (type !== TYPE.clock) return { ...common, fd: descriptors.host(subject), millisecondsLeft: () => Infinity };
    const isAbsolute = bytes[SUBSCRIPTION.flags] & IS_ABSOLUTE;
    const clock = isAbsolute ? known(subject) : MONOTONIC;
    const deadline = bytes.readBigUInt64LE(SUBSCRIPTION.timeout) + (isAbsolute ? 0n : now(clock));
    return { ...common, millisecondsLeft: () => Math.max(0, Number(deadline - now(clock)) / 1e6) };
  } catch (error) {
    return { ...common, error: errorNumber(error), millisecondsLeft: () => 0 };
  }
}

/** Gives an entry for each subscription that fired. */
function wait(system: System, subscriptions: Subscription[]): (Readiness | undefined)[] {
  const waits = subscriptions.map(({ fd, type }) => ({ fd, writes: type === TYPE.write }));
  for (;;) {
    const timeout = subscriptions.reduce((least, each) => Math.min(least, each.millisecondsLeft()), Infinity);
    const ready = system.poll(waits, timeout);
    const fired = subscriptions.map((each, at) => (each.millisecondsLeft() ? ready[at] : { bytes: 0, hungUp: false }));
    if (fired.some(Boolean)) return fired;
  }
}

export function timeCalls(system: System, memory: GuestMemory, descriptors: Descriptors) {
  const now = clocksOf(system);
  return {
    clock_res_get: (clock: number, result: number) =>
      memory.setU64(result, system.readClock('clock_getres', known(clock))),
    clock_time_get: (clock: number, _precision: bigint, result: number) => memory.setU64(result, now(clock)),
    poll_oneoff(list: number, events: number, count: number, result: number) {
      const bytes = memory.bytes(list, (count || fail('EINVAL')) * SUBSCRIPTION.size);
      const subscriptions = Array.from({ length: count }, (_, at) =>
        subscribe(bytes.subarray(at * SUBSCRIPTION.size), descriptors, now),
      );
      let fired = 0;
      for (const [at, ready] of wait(system, subscriptions).entries()) {
        const { userData, type, error } = subscriptions[at];
        if (ready)
          memory.setU64(events + EVENT_SIZE * fired++, userData, error | (type << 16), ready.bytes, +ready.hungUp);
      }
      memory.setU32(result, fired);
    },
  };
}
