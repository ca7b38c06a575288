import { watchFile } from 'node:fs';

const POLL_MS = 200;

/** GDB runs a native program's latest build, so a session that cannot has to say so. */
export function warnOfRebuilds(path: string): void {
  watchFile(path, { interval: POLL_MS, persistent: false }, (now, before) => {
    if (now.size === 0 || now.mtimeMs === before.mtimeMs) return;
    console.error(
      `redwarf: ${path} has changed, but this session runs the earlier build. Start another for the new one`,
    );
  });
}
