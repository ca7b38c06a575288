// No handler runs on SIGKILL. So a shell waits on a pipe from this process, and tidies up if that closes unannounced.
import { spawn } from 'node:child_process';

/** `script` gets `argument` as `$1`. Gives a function that calls it off. */
export function ifKilled(script: string, argument: string): () => void {
  const shell = spawn('/bin/sh', ['-c', `read -r _; ${script}`, 'redwarf', argument], {
    stdio: ['pipe', 'ignore', 'ignore'],
    // Out of reach of the terminal's signals.
    detached: true,
  });
  return () => shell.kill('SIGKILL');
}
