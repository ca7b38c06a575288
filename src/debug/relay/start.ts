import { closeSync, openSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import type { Guests } from '../calls/guests.js';
import type { Outlines } from '../outline.js';
import type { Plan } from '../plan.js';
import { Calls } from './calls.js';
import { Conditions } from './conditions.js';
import { EmulatorStub } from './emulator.js';
import { GuestMemory } from './guest-memory.js';
import { ImageWindow } from './image-window.js';
import type { Stub } from './packets.js';
import { RunSettings } from './run-settings.js';
import { listen } from './server.js';

/** GDB's number for `rip`. */
const X64_PC = 16;

/** Whether the relay can trace this machine's own programs. koffi is an optional dependency. */
export function canTrace(): boolean {
  if (process.arch !== 'x64') return false;
  try {
    createRequire(import.meta.url)('koffi');
    return true;
  } catch {
    return false;
  }
}

async function backend(plan: Plan, folder: string, outlines?: Outlines, window?: ImageWindow): Promise<Stub> {
  const settings = new RunSettings(plan.launch, plan.args);
  if (plan.launch.emulator) return new EmulatorStub(settings, plan.launch.emulator, `${folder}/emulator`);
  const { PtraceStub } = await import('../ptrace/stub.js');
  const { lobby, showHost, scratch } = plan;
  const mirrorPath = lobby && join(scratch, 'children.so');
  // A front end redirects the program's streams only later.
  const early = showHost || plan.frontEnd ? undefined : plan.launch.standby;
  const standby = early && (await (await import('../ptrace/standby.js')).Standby.start(settings, early));
  const stub = new PtraceStub(settings, {
    standby,
    window,
    prepare: (path) => outlines?.add(path),
    allThreads: showHost,
    mirrorPath,
  });
  if (lobby) lobby.onArrival = (arrival) => stub.admit(arrival);
  return stub;
}

/** Listens for GDB. It adds each library that the host loads to `outlines`. */
export async function startRelay(
  plan: Plan,
  guests: Guests,
  outlines?: Outlines,
): Promise<{ socket: string; windowPath?: string; close: () => void }> {
  // A socket's path has at most 107 bytes, and GDB takes one with a colon for a TCP address.
  const descriptor = openSync(plan.scratch, 'r');
  const folder = `/proc/${process.pid}/fd/${descriptor}`;
  const socket = `${folder}/relay`;
  const isOutlined = outlines && !plan.launch.containsGuest && !plan.launch.emulator;
  const window = isOutlined ? ImageWindow.open(join(plan.scratch, 'images')) : undefined;
  const stub = new GuestMemory(await backend(plan, folder, outlines, window), plan.guestSpace);
  const stop = await listen(socket, plan.launch.emulator ? stub : new Calls(new Conditions(stub, X64_PC), guests));
  const close = (): void => {
    stop();
    closeSync(descriptor);
  };
  return { socket, windowPath: window?.path, close };
}
