// `redwarf debug` has each Node process of an application import this first.
import { existsSync, rmSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { isMainThread } from 'node:worker_threads';
import { isTraced } from '../../jit/native.js';
import { LOADED, settingsOf } from '../shared/session-link.js';
import { installHooks } from './hooks.js';

const settings = settingsOf(import.meta.url);
installHooks(settings);

// In the process that the debugger started.
if (settings.reportsIdleness && isMainThread && isTraced() && !isTraced(process.ppid)) {
  const loaded = join(settings.lobby, LOADED);
  rmSync(loaded, { force: true });
  process.on('exit', () => {
    if (!existsSync(settings.lobby) || existsSync(loaded)) return;
    writeSync(
      2,
      'redwarf: the command loaded no WebAssembly of its own, so there was nothing to stop in. Check that it gets as ' +
        'far as its module, that the module has debug information, and that child processes keep NODE_OPTIONS\n',
    );
  });
}
