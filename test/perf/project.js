import { copyFileSync, mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { compileWasm, root, tempFolder } from '../support/index.js';

export const hotModule = compileWasm('embed/hot.c');

/** A folder with `app.mjs`, `hot.wasm` and this package. */
export function project() {
  const folder = tempFolder();
  copyFileSync(hotModule, join(folder, 'hot.wasm'));
  copyFileSync(join(import.meta.dirname, 'app.mjs'), join(folder, 'app.mjs'));
  mkdirSync(join(folder, 'node_modules'));
  symlinkSync(root, join(folder, 'node_modules/redwarf'));
  return folder;
}
