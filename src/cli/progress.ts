const ERASE_LINE = '\r\x1b[K';

let shown = '';

function show(line: string): void {
  if (line === shown || !process.stderr.isTTY || process.env.TERM === 'dumb') return;
  process.stderr.write(ERASE_LINE + line);
  shown = line;
}

export function clearProgress(): void {
  show('');
}

/** Keeps one line of a terminal up to date, and erases it at the end. Pipes and files get nothing. */
export function showProgress(step: string, fraction?: number): void {
  if (fraction === 1) clearProgress();
  else show(`redwarf: ${step}${fraction === undefined ? '' : ` ${Math.floor(100 * fraction)}%`}`);
}
