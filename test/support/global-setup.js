import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** Vitest's workers are ended by a signal, so the main process owns their temporary folders. */
export default function setup() {
  const scratch = mkdtempSync(join(tmpdir(), 'redwarf-test-'));
  process.env.REDWARF_TEST_SCRATCH = scratch;
  process.env.REDWARF_CACHE = join(scratch, 'cache');
  return () => rmSync(scratch, { recursive: true, force: true });
}
