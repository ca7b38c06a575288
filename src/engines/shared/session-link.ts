// What `redwarf debug` and the Node processes of an application, or a JIT's server, tell each other.
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { threadId } from 'node:worker_threads';
import type { TransformOptions } from '../../../transform/options.js';
import { type JitInterface, withInterface } from '../../jit/interface.js';
import type { FileSearch } from '../../system/file-resolver.js';

export interface SessionSettings {
  options: Omit<TransformOptions, 'resolve'>;
  search: FileSearch;
  /** A thread that is about to compile its first module creates a file here, and waits until that is removed. */
  lobby: string;
  /** Whether the first process is to say so, if it ends and no process has had a module. */
  reportsIdleness: boolean;
  /** As in `LaunchRequest`. */
  hidesProgress?: boolean;
}

/** A process that is about to register code. */
export interface Arrival extends JitInterface {
  pid: number;
}

/** In the lobby, once the present run has had a module. */
export const LOADED = 'loaded';
const POLL_MS = 5;

/** For `NODE_OPTIONS`, which child processes inherit. A process may outlive the session, so it names no file of it. */
export function preloadOption(settings: SessionSettings): string {
  const url = new URL('../node/preload.js', import.meta.url);
  url.searchParams.set('session', JSON.stringify(settings));
  return `--import=${url.href}`;
}

export const settingsOf = (preload: string): SessionSettings =>
  JSON.parse(new URL(preload).searchParams.get('session') as string);

/** The session that this process's environment names, unless it is over. */
export function inheritedSettings(): SessionSettings | undefined {
  const preload = /--import=(\S+\/preload\.js\?session=\S+)/.exec(process.env.NODE_OPTIONS ?? '')?.[1];
  const settings = preload ? settingsOf(preload) : undefined;
  return settings && existsSync(settings.lobby) ? settings : undefined;
}

const FORMS = new Map<unknown, TransformOptions['addresses']>([
  ['gdb', 'guest'],
  ['lldb', 'assignable'],
]);

/** The pointer form for the debugger with which `redwarf debug --pid` is going to attach. */
export const formForAttaching = (): TransformOptions['addresses'] => FORMS.get(process.env.REDWARF_ATTACH);

export function parseArrival(name: string): Arrival | undefined {
  const [pid, notify, descriptor] = name.split('-').map(Number);
  return descriptor ? { pid, notify, descriptor } : undefined;
}

export let hasArrived = false;

/** Returns once the debugger has had its chance to take this process on. */
export function arrive(settings: SessionSettings): void {
  if (hasArrived) return;
  hasArrived = true;
  announce(settings, { ...withInterface((jit) => jit), pid: process.pid });
}

/** The same on behalf of any process. */
export function announce({ lobby }: SessionSettings, { pid, notify, descriptor }: Arrival): void {
  const card = join(lobby, [pid, notify, descriptor, threadId].join('-'));
  try {
    for (const path of [join(lobby, LOADED), card]) writeFileSync(path, '');
  } catch {
    // The session is over.
    return;
  }
  const never = new Int32Array(new SharedArrayBuffer(4));
  while (existsSync(card)) Atomics.wait(never, 0, 0, POLL_MS);
}
