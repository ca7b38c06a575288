// What must not outlive this process, however it ends.
import type { ChildProcess } from 'node:child_process';
import { ifKilled } from '../system/if-killed.js';

/** SIGTERM lets a debugger restore the terminal. LLDB would leave its program running, so its descendants end too. */
const END_PROCESS = `
  descendants() { for child in $(cat /proc/"$1"/task/*/children); do echo "$child"; descendants "$child"; done; }
  others=$(descendants "$1")
  kill "$1"
  kill -KILL $others
  for _ in 1 2 3 4 5; do sleep 1; kill -0 "$1" || exit; done
  kill -KILL "$1"`;
/** A compiler may still be writing there. */
const REMOVE_FOLDER = 'rm -rf -- "$1"; sleep 2; rm -rf -- "$1"';

export function endIfKilled(child: ChildProcess): void {
  if (child.pid !== undefined) child.once('exit', ifKilled(END_PROCESS, String(child.pid)));
}

export const removeIfKilled = (folder: string): (() => void) => ifKilled(REMOVE_FOLDER, folder);
