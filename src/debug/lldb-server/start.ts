// LLDB follows one process. So for an application it gets our stub in place of `lldb-server`, as GDB gets the relay.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { shellWord } from '../shell.js';

/** What `main.ts` is told. */
export interface ServerSettings {
  scratch: string;
  /** The folder in which Node processes announce themselves. It exists while the server follows them. */
  lobby: string;
  showHost: boolean;
}

/** LLDB starts the program that this variable names, once for each run. */
export const SERVER_VARIABLE = 'LLDB_DEBUGSERVER_PATH';

/** Gives what to add to LLDB's environment. */
export function serverEnvironment(settings: ServerSettings): Record<string, string> {
  const words = [process.execPath, fileURLToPath(new URL('./main.js', import.meta.url)), JSON.stringify(settings)];
  const path = join(settings.scratch, 'lldb-server');
  writeFileSync(path, `#!/bin/sh\nunset NODE_OPTIONS\nexec ${words.map(shellWord).join(' ')} "$@"\n`, { mode: 0o700 });
  return { [SERVER_VARIABLE]: path };
}
