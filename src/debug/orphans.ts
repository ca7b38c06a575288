// No handler runs on SIGKILL. So a shell waits on a pipe from this process, and tidies up if that closes unannounced.
import { type ChildProcess, spawn } from 'node:child_process';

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

/** Gives a function that calls it off. */
function ifKilled(script: string, argument: string): () => void {
  const shell = spawn('/bin/sh', ['-c', `read -r _; ${script}`, 'redwarf', argument], {
    stdio: ['pipe', 'ignore', 'ignore'],
    // Out of reach of the terminal's signals.
    detached: true,
  });
  return () => shell.kill('SIGKILL');
}

export function endIfKilled(child: ChildProcess): void {
  if (child.pid !== undefined) child.once('exit', ifKilled(END_PROCESS, String(child.pid)));
}

export const removeIfKilled = (folder: string): (() => void) => ifKilled(REMOVE_FOLDER, folder);
