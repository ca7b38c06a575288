import { realpathSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Launch } from '../engines/engine.js';
import { EnvironmentError } from '../errors.js';
import { Outlines } from './outline.js';
import type { GuestSpace } from './relay/guest-memory.js';

/** What a debugger is started on. */
export interface Plan {
  launch: Launch;
  /** The guest's arguments. */
  args: string[];
  /** See `Sources`. */
  sourceCommands?: { gdb: string[]; lldb: string[] };
  /** The commands of a batch session. */
  batch?: string;
  /** Whether GDB goes through the relay, and so sees linear-memory addresses. */
  relay: boolean;
  guestSpace: GuestSpace;
  showHost: boolean;
  scratch: string;
}

/** How to start a debugger. */
export interface Invocation {
  args: string[];
  env?: Record<string, string>;
  /** The descriptor that it writes to in a batch session, if not standard output. */
  output?: number;
  /** Ends whatever runs beside the debugger. */
  close?: () => unknown;
}

/** A script in the package's `debugger/` folder. */
export function shippedScript(name: string): string {
  return fileURLToPath(new URL(`../../../debugger/${name}`, import.meta.url));
}

/** The file that the debugger reads for the program, and the outlines of the host's files unless they are shown whole. */
export function hostFiles({ launch, showHost, scratch }: Plan): { program: string; outlines?: Outlines } {
  if (`${launch.program}${scratch}`.includes('\n')) {
    throw new EnvironmentError('a debugger cannot load a program whose path holds a line break');
  }
  if (showHost) return { program: launch.program };
  const outlines = new Outlines(join(scratch, 'host'));
  return { program: launch.containsGuest ? launch.program : outlines.add(realpathSync(launch.program)), outlines };
}

export function scratchFile(plan: Plan, name: string, lines: string[]): string {
  const path = join(plan.scratch, name);
  writeFileSync(path, `${lines.join('\n')}\n`);
  return path;
}
