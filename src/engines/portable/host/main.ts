// The process that `--engine portable` starts: node main.js REQUEST.json [guest arguments]
// The program's threads are workers, which block. This one does for them what needs an event loop.
import { readFileSync, writeFileSync, writeSync } from 'node:fs';
import { createConnection } from 'node:net';
import { MessageChannel, Worker } from 'node:worker_threads';
import type { Ending } from '../../shared/machine/machine.js';
import { Inputs } from './inputs.js';
import { type HostRequest, type Message, SIGNAL, type Spawned, type ThreadData } from './messages.js';

const STACK_MB = 8;

const request: HostRequest = JSON.parse(readFileSync(process.argv[2], 'utf8'));
const threads = new Set<Int32Array>();
const inputs = new Inputs(() => {
  for (const signals of threads) wake(signals, SIGNAL.input);
});

function wake(signals: Int32Array, cause?: number): void {
  if (cause) Atomics.add(signals, cause, 1);
  Atomics.add(signals, SIGNAL.any, 1);
  Atomics.notify(signals, SIGNAL.any);
}

/** `process.exit` would wait for a thread that is blocked in the system. */
function end(ending: Ending): void {
  try {
    writeFileSync(request.ending, JSON.stringify(ending));
  } finally {
    process.kill(process.pid, 'SIGKILL');
  }
}

function startThread(spawned?: Spawned): void {
  const [talk, server] = [new MessageChannel(), new MessageChannel()];
  const signals = new Int32Array(new SharedArrayBuffer(4 * Object.keys(SIGNAL).length));
  const pass = (bytes: Uint8Array | null): void => {
    // What is typed at the debugger's prompt is not for the program.
    inputs.pause();
    server.port1.postMessage(bytes && new Uint8Array(bytes));
    wake(signals, SIGNAL.server);
  };
  const socket = createConnection(request.socket).on('data', pass);
  socket.on('error', () => {}).on('close', () => pass(null));
  talk.port1.on('message', (message: Message) => {
    if ('toServer' in message) socket.write(message.toServer);
    else if ('spawn' in message) startThread(message.spawn);
    else if ('end' in message) end(message.end);
    else {
      talk.port1.postMessage(inputs.serve(message.input, message.take, message.expect));
      wake(signals);
    }
  });
  const args = process.argv.slice(3);
  const workerData: ThreadData = { request, args, spawned, signals, port: talk.port2, fromServer: server.port2 };
  const worker = new Worker(new URL('thread.js', import.meta.url), {
    workerData,
    transferList: [talk.port2, server.port2],
    resourceLimits: { stackSizeMb: STACK_MB },
    // Node would close the files that the thread opened when it ends, and make our streams non-blocking.
    trackUnmanagedFds: false,
    stdout: true,
    stderr: true,
  });
  threads.add(signals);
  worker.on('error', (error) => {
    writeSync(2, `redwarf: ${error.stack}\n`);
    end({ code: 1 });
  });
  worker.on('exit', () => {
    threads.delete(signals);
    socket.destroy();
  });
}

startThread();
