import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { cacheFolder } from './files.js';

/**
 * The path of the file `name` in a folder of `.cache/`. `make(path, folder)` writes it once for each `key`: a list
 * of bytes and JSON values that holds everything that the file depends on. Test processes may race for one entry.
 */
export function cached(name, key, make) {
  const hash = createHash('sha256');
  for (const part of key) hash.update(part instanceof Uint8Array ? part : JSON.stringify(part ?? null));
  const folder = join(cacheFolder, `${name}-${hash.digest('hex').slice(0, 16)}`);
  if (existsSync(folder)) return join(folder, name);
  mkdirSync(cacheFolder, { recursive: true });
  const draft = mkdtempSync(`${folder}-draft-`);
  try {
    make(join(draft, name), draft);
    renameSync(draft, folder);
  } catch (error) {
    rmSync(draft, { recursive: true, force: true });
    if (!existsSync(folder)) throw error;
  }
  return join(folder, name);
}
