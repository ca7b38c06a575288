import { realpathSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Readable } from 'node:stream';
import type { Launch } from '../engines/engine.js';
import { EnvironmentError } from '../system/errors.js';
import type { Subject } from './calls/guests.js';
import { guestFormOf } from './guest-form/convert.js';
import type { Lobby } from './lobby.js';
import { Outlines } from './outline.js';
import type { Previews } from './preview.js';
import type { GuestSpace } from './relay/guest-memory.js';

/** A program that gives the commands, in place of a person. */
export interface FrontEnd {
  /** `dap`, or one of GDB's names for MI. */
  interpreter: string;
  /** The terminal for the program's streams. */
  tty?: string;
}

/** What a debugger is started on. */
export interface Plan {
  /** As the user named it. */
  debugger: string;
  launch: Launch;
  /** The guest's arguments. */
  args: string[];
  /** See `Sources`. */
  sourceCommands?: { gdb: string[]; lldb: string[] };
  preview?: Previews;
  /** The module, if there is only one and it is known beforehand. */
  subject?: Subject;
  /** The commands of a batch session. */
  batch?: string;
  frontEnd?: FrontEnd;
  /** Whether GDB goes through the relay, and so sees linear-memory addresses. */
  relay: boolean;
  guestSpace: GuestSpace;
  /** Where the processes of an application announce themselves. */
  lobby?: Lobby;
  /** A running process of `launch.program`, to begin with. */
  attachTo?: number;
  showHost: boolean;
  scratch: string;
}

/** How to start a debugger. */
export interface Invocation {
  args: string[];
  env?: Record<string, string>;
  /** What it reads commands from, if not standard input. */
  input?: number | Readable;
  /** The descriptor that it writes to in a batch session, if not standard output. */
  output?: number;
  /** Work that can go on while the debugger starts. */
  meanwhile?: () => void;
  /** Ends whatever runs beside the debugger. */
  close?: () => unknown;
}

interface HostFiles {
  /** The file that the debugger reads for the program, once `writeProgram` has run. */
  program: string;
  writeProgram(): void;
  /** Absent if the host's files are shown whole. */
  outlines?: Outlines;
}

export const outlinesIn = (scratch: string): string => join(scratch, 'host');

export function hostFiles({ launch, showHost, scratch, relay, guestSpace }: Plan): HostFiles {
  if (`${launch.program}${scratch}`.includes('\n')) {
    throw new EnvironmentError('a debugger cannot load a program whose path holds a line break');
  }
  const convert = relay && guestSpace.convertsImages ? guestFormOf : undefined;
  const outlines = showHost ? undefined : new Outlines(outlinesIn(scratch), { convert, isBrief: launch.isOurHost });
  if (!outlines || launch.containsGuest) return { program: launch.program, writeProgram() {}, outlines };
  const path = realpathSync(launch.program);
  return { program: outlines.root + path, writeProgram: () => outlines.add(path), outlines };
}

export function scratchFile(plan: Plan, name: string, lines: string[]): string {
  const path = join(plan.scratch, name);
  writeFileSync(path, `${lines.join('\n')}\n`);
  return path;
}
