// Makes instances in the way that its first argument names. `pause` stops for the debugger in a host frame.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { isMainThread, Worker, workerData } from 'node:worker_threads';

const [scenario, ...inputs] = isMainThread ? process.argv.slice(2) : workerData;
const load = (path) => new WebAssembly.Module(readFileSync(path));
const pause = () => process.kill(process.pid, 'SIGTRAP');
const inWorker = (...data) => once(new Worker(new URL(import.meta.url), { workerData: data }), 'exit');

function start(module, count, memory) {
  const { exports } = new WebAssembly.Instance(module, { host: { pause }, env: { memory } });
  if (count) exports.set(count);
  return exports;
}

const SCENARIOS = {
  async several() {
    const [plain, other, shared] = inputs.map(load);
    const first = start(plain, 100);
    globalThis.gc();
    pause();
    const second = start(plain, 200);
    first.bump(1);
    second.bump(2);
    pause();
    start(other, 300).bump(3);
    const memory = new WebAssembly.Memory({ initial: 2, maximum: 2, shared: true });
    start(shared, 400, memory);
    start(shared, 0, memory).bump(4);
    await inWorker('sent', plain, 500, 5);
    await inWorker('sent', shared, 0, 6, memory);
    await inWorker('own', inputs[0]);
  },
  sent: () => start(inputs[0], inputs[1], inputs[3]).bump(inputs[2]),
  own: () => start(load(inputs[0]), 700).bump(7),
  late() {
    const exports = start(load(inputs[0]), 800);
    console.log('ready');
    setInterval(() => exports.bump(0), 10);
  },
  async churn() {
    const { sweepImages } = await import('../../../dist/src/jit/register.js');
    const kept = start(load(inputs[0]), 1);
    const before = sweepImages().size;
    const held = Array.from({ length: 30 }, () => start(load(inputs[0]), 1));
    const during = sweepImages().size;
    held.length = 0;
    await inWorker('own', inputs[0]);
    for (let round = 0; round < 3; round++) await globalThis.gc({ type: 'major', execution: 'async' });
    console.log(JSON.stringify({ added: during - before, left: sweepImages().size - before, kept: kept.bump(1) }));
  },
};

await SCENARIOS[scenario]();
