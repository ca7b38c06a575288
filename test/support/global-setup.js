import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** Vitest's workers are ended by a signal, so the main process owns their temporary folders. */
export default function setup() {
  const scratch = mkdtempSync(join(tmpdir(), 'redwarf-test-'));
  process.env.REDWARF_TEST_SCRATCH = scratch;
  process.env.REDWARF_CACHE = join(scratch, 'cache');
  // Debuggers print differently to a person's terminal, so the caller's must not decide what is tested.
  Object.assign(process.env, { TERM: 'xterm', LANG: 'C.UTF-8' });
  for (const name of ['LC_ALL', 'LC_CTYPE', 'NO_COLOR']) delete process.env[name];
  return () => rmSync(scratch, { recursive: true, force: true });
}
