import { writeSync } from 'node:fs';
import { isatty } from 'node:tty';

const ERASE_LINE = '\r\x1b[K';
export const PATIENCE_MS = 1000;

let shown = '';

function show(line: string): void {
  if (line === shown) return;
  shown = line;
  // Not `process.stderr`, which would change the stream's mode under the program that is debugged.
  if (isatty(2) && process.env.TERM !== 'dumb') writeSync(2, ERASE_LINE + line);
}

export function clearProgress(): void {
  show('');
}

/** Keeps one line of a terminal up to date, and erases it at the end. Pipes and files get nothing. */
export function showProgress(step: string, fraction?: number): void {
  if (fraction === 1) clearProgress();
  else show(`redwarf: ${step}${fraction === undefined ? '' : ` ${Math.floor(100 * fraction)}%`}`);
}

/** Like `showProgress`, for work that is mostly quick: it is silent for a second from `start`, and until `isAwaited`. */
export function lateProgress(start: number = performance.now(), isAwaited = (): boolean => true): typeof showProgress {
  let isShown = false;
  return (step, fraction) => {
    isShown ||= performance.now() - start >= PATIENCE_MS && isAwaited();
    if (isShown) showProgress(step, fraction);
  };
}
