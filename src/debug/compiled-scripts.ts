// Carries GDB's compiled Python from one session to the next. `debugger/redwarf_compiled.py` is the other end.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { cacheKey, hasCache, readCache, writeCache } from '../system/cache.js';

/** `path` is for the script, and `keep` for when the debugger has ended. Nothing is given without a cache. */
export function compiledScripts(debuggerName: string, scratch: string): { path: string; keep(): void } | undefined {
  if (!hasCache()) return undefined;
  const [key, path] = [cacheKey('scripts', debuggerName, import.meta.url), join(scratch, 'scripts')];
  const kept = readCache<Uint8Array>(key);
  if (kept) writeFileSync(path, kept);
  const keep = (): void => {
    if (existsSync(`${path}.new`)) writeCache(key, readFileSync(`${path}.new`));
  };
  return { path, keep };
}
