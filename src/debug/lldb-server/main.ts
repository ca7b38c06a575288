// The process that LLDB starts for each run, with our settings and then `lldb-server`'s arguments.
import { openSync } from 'node:fs';
import { Socket } from 'node:net';
import { bind } from '../../jit/native.js';
import { serve } from '../relay/server.js';
import { LldbStub } from './stub.js';

const [settings, ...args] = process.argv.slice(2);
// Out of reach of the terminal's signals: LLDB decides what they mean.
bind('int setsid()')();
// LLDB gives a server no streams, so its messages join the program's.
const stub = new LldbStub(JSON.parse(settings), (path) => bind('int dup2(int, int)')(openSync(path, 'a'), 2));
const socket = new Socket({ fd: Number(/--fd[= ](\d+)/.exec(args.join(' '))?.[1]), readable: true, writable: true });
serve(socket, stub);

function end(): void {
  stub.close();
  process.exit();
}

socket.on('close', end);
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, end);
