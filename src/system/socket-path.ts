import { mkdtempSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';

/** Short enough for any system, and nothing that a debugger would take for a TCP address, or have to have quoted. */
const USABLE = /^[\w./-]{1,100}$/;

/** A path for a Unix socket in a private folder. Where its own will not do, it leads through a link, until this process ends. */
export function socketIn(folder: string, name: string): string {
  if (USABLE.test(join(folder, name))) return join(folder, name);
  const short = mkdtempSync('/tmp/redwarf-');
  process.once('exit', () => rmSync(short, { recursive: true, force: true }));
  symlinkSync(folder, join(short, 'in'));
  return join(short, 'in', name);
}
