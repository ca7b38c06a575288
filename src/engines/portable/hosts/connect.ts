// `--connect`: a module from `redwarf instrument`, in a host of the user's.
import { once } from 'node:events';
import { existsSync, statSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import type { Duplex } from 'node:stream';
import { InputError } from '../../../read/errors.js';
import { socketIn } from '../../../system/socket-path.js';
import type { Launcher } from '../../engine.js';
import type { Machine } from '../../shared/machine/machine.js';
import { prepare } from '../prepare.js';
import { noChannel } from '../rewrite/channel.js';
import { SESSION_FOLDER } from '../rewrite/wasi-channel.js';
import { listenInFolder } from './file-links.js';
import { supervise } from './supervise.js';

async function listen(folder: string, connect: (link: Duplex) => void): Promise<() => void> {
  const stopWatching = listenInFolder(folder, connect);
  const server = createServer(connect);
  await once(server.listen(socketIn(join(folder, SESSION_FOLDER), 'socket')), 'listening');
  return () => {
    server.close();
    stopWatching();
  };
}

/** `program` is the host, if `run` is to start it. */
export const connectingLauncher =
  (folder: string, program?: string): Launcher =>
  async (request) => {
    if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory())
      throw new InputError(`${folder}: no such folder`, 'artifact');
    const session = join(folder, SESSION_FOLDER);
    if (existsSync(session)) throw new InputError(`${session} exists: is another debugger using it?`, 'artifact');
    const { image } = prepare(request, { store: 'memory', channel: noChannel });
    const start: Machine['start'] = async (run) => {
      if (program !== undefined) return supervise(run, (connect) => listen(folder, connect));
      const stop = await listen(folder, run.connect);
      console.error('redwarf: waiting for the host: start it now');
      return { ended: new Promise(() => {}), kill: stop };
    };
    return { program: program ?? '', args: [], machine: { images: [image], start } };
  };
