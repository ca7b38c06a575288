// WASI preview 1 with a native program's behaviour. docs/wasi.md says where `node:wasi` has another.
import { randomFillSync } from 'node:crypto';
import { constants } from 'node:fs';
import type { LaunchRequest } from '../../engine.js';
import { Descriptors } from './descriptors.js';
import { errorNumber } from './errors.js';
import { fileCalls } from './files.js';
import type { GuestMemory } from './memory.js';
import { pathCalls } from './paths.js';
import { timeCalls } from './poll.js';
import type { System } from './system.js';

/** What the threads of a program have in common. It can be posted to a worker. */
export interface WasiProcess {
  /** With a character for each byte. */
  args: string[];
  environment: string[];
  folderNames: string[];
  descriptors: Int32Array;
}

export type WasiFunctions = Record<string, (...args: (number | bigint)[]) => number>;

/** WASI's signals are Linux's, without this one. */
const SIGSTKFLT = 16;

export const asBytes = (text: string): string => Buffer.from(text).toString('latin1');

/** `inherited` has a character for each byte. */
export function environmentWith(inherited: string[], added: LaunchRequest['env']): string[] {
  const kept = inherited.filter((setting) => !Object.hasOwn(added, setting.split('=')[0]));
  return [...kept, ...Object.entries(added).map(([name, value]) => asBytes(`${name}=${value}`))];
}

export function startProcess(
  system: System,
  args: string[],
  environment: string[],
  dirs: LaunchRequest['dirs'],
): WasiProcess {
  const descriptors = new Descriptors();
  for (const stream of [0, 1, 2]) descriptors.add(stream);
  for (const [position, { host }] of dirs.entries())
    descriptors.add(system.open(Buffer.from(host), constants.O_RDONLY), position);
  return { args, environment, folderNames: dirs.map(({ guest }) => guest), descriptors: descriptors.table };
}

function stringCalls(memory: GuestMemory, name: string, strings: string[]) {
  const joined = Buffer.from(strings.map((text) => `${text}\0`).join(''), 'latin1');
  return {
    [`${name}_sizes_get`](count: number, size: number) {
      memory.setU32(count, strings.length);
      memory.setU32(size, joined.length);
    },
    [`${name}_get`](pointers: number, text: number) {
      joined.copy(memory.bytes(text, joined.length));
      for (const [at, { length }] of strings.entries()) {
        memory.setU32(pointers + 4 * at, text);
        text += length + 1;
      }
    },
  };
}

/** One thread's imports, all but `proc_exit`. */
export function wasiFunctions(system: System, memory: GuestMemory, shared: WasiProcess): WasiFunctions {
  const descriptors = new Descriptors(shared.descriptors);
  const calls: Record<string, (...args: never[]) => unknown> = {
    ...stringCalls(memory, 'args', shared.args),
    ...stringCalls(memory, 'environ', shared.environment),
    ...fileCalls(system, memory, descriptors, shared.folderNames),
    ...pathCalls(system, memory, descriptors),
    ...timeCalls(system, memory, descriptors),
    random_get: (buffer: number, size: number) => randomFillSync(memory.bytes(buffer, size)),
    proc_raise: (signal: number) => process.kill(process.pid, signal + Number(signal >= SIGSTKFLT)),
    sched_yield() {},
  };
  const exported =
    (call: (...args: never[]) => unknown): WasiFunctions[string] =>
    (...args) => {
      try {
        // JavaScript gets an `i32` as signed, and a pointer may lie above 2 GiB.
        call(...(args.map((arg) => (typeof arg === 'number' ? arg >>> 0 : arg)) as never[]));
        return 0;
      } catch (error) {
        return errorNumber(error);
      }
    };
  return Object.fromEntries(Object.entries(calls).map(([name, call]) => [name, exported(call)]));
}
