// LLDB follows one process. So for an application or a running process it gets our stub in place of `lldb-server`.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Debugger } from '../find-debugger.js';
import { canTrace } from '../relay/start.js';
import type { DebuggerChoice } from '../session.js';
import { shellWord } from '../shell.js';

/** What `main.ts` is told. */
export interface ServerSettings {
  scratch: string;
  showHost: boolean;
}

/** LLDB starts the program that this variable names, once for each run. */
export const SERVER_VARIABLE = 'LLDB_DEBUGSERVER_PATH';

/** What to add to the debugger's environment. Nothing, if it is not to have our server. */
export function serverEnvironment(
  kind: Debugger['kind'],
  { relay, showHost }: DebuggerChoice,
  scratch: string,
): Record<string, string> | undefined {
  if (kind !== 'lldb' || !relay || !canTrace()) return undefined;
  const settings: ServerSettings = { scratch, showHost };
  const words = [process.execPath, fileURLToPath(new URL('./main.js', import.meta.url)), JSON.stringify(settings)];
  const path = join(scratch, 'lldb-server');
  writeFileSync(path, `#!/bin/sh\nunset NODE_OPTIONS\nexec ${words.map(shellWord).join(' ')} "$@"\n`, { mode: 0o700 });
  return { [SERVER_VARIABLE]: path };
}
