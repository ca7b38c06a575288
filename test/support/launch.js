import { join } from 'node:path';
import { root, tempFolder } from './files.js';

/** How an engine would run a module, with the DWARF that `transform` and `attach` write. */
export async function launchOn(engine, modulePath, request = {}) {
  const { launch } = await import(join(root, `dist/src/engines/${engine}/launch.js`));
  return launch({ modulePath, args: [], env: {}, dirs: [], options: {}, scratch: tempFolder(), ...request });
}
