// Sends modules to workers and back. The one that a worker compiled traps after that worker has ended.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { isMainThread, parentPort, Worker, workerData } from 'node:worker_threads';

function divide(module) {
  try {
    return new WebAssembly.Instance(module).exports.divide();
  } catch (error) {
    return error.message;
  }
}

if (isMainThread) {
  const bytes = readFileSync(process.argv[2]);
  const data = { workerData: { bytes, sent: new WebAssembly.Module(bytes) } };
  const results = [0, 1, 2].map(async () => {
    const worker = new Worker(new URL(import.meta.url), data);
    const [[{ own, messages }], [code]] = await Promise.all([once(worker, 'message'), once(worker, 'exit')]);
    return [...messages, divide(own), code];
  });
  console.log(await Promise.all(results));
  process.exitCode = 7;
} else {
  const own = await WebAssembly.compile(workerData.bytes);
  parentPort.postMessage({ own, messages: [divide(own), divide(workerData.sent)] });
}
