import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Launch } from '../engines/engine.js';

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
  /** Under the relay, reading below this address is an error. */
  nullSize: number;
  showHost: boolean;
  scratch: string;
}

/** How to start a debugger. */
export interface Invocation {
  args: string[];
  env?: Record<string, string>;
  /** Ends whatever runs beside the debugger. */
  close?: () => void;
}

/** A script in the package's `debugger/` folder. */
export function shippedScript(name: string): string {
  return fileURLToPath(new URL(`../../../debugger/${name}`, import.meta.url));
}

export function scratchFile(plan: Plan, name: string, lines: string[]): string {
  const path = join(plan.scratch, name);
  writeFileSync(path, `${lines.join('\n')}\n`);
  return path;
}
