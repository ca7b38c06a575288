// Registers images in the way that its first argument names, and stops for the debugger with SIGTRAP.
import { readFileSync } from 'node:fs';
import { isMainThread, Worker, workerData } from 'node:worker_threads';
import { withInterface } from '../../dist/src/jit/interface.js';
import { mappings, readWord } from '../../dist/src/jit/native.js';
import { registerImage } from '../../dist/src/jit/register.js';

const [scenario, ...paths] = isMainThread ? process.argv.slice(2) : workerData;
const images = paths.map((path) => readFileSync(path));
const stop = () => process.kill(process.pid, 'SIGTRAP');
const mappedBytes = () => mappings().reduce((sum, { start, end }) => sum + end - start, 0);

/** Follows the list as a debugger does, and checks each link back. */
function entries() {
  return withInterface(({ descriptor }) => {
    const found = [];
    for (let entry = readWord(descriptor + 16); entry; entry = readWord(entry)) {
      if (readWord(entry + 8) !== (found.at(-1) ?? 0)) throw new Error('the list is broken');
      found.push(entry);
    }
    return found;
  });
}

const SCENARIOS = {
  changes() {
    const [first, second, third] = images.map(registerImage);
    stop();
    second.unregister();
    second.unregister();
    stop();
    third[Symbol.dispose]();
    first.unregister();
    stop();
  },
  wait() {
    images.map(registerImage);
    console.log('ready');
    process.stdin.resume();
  },
  rounds() {
    const large = Buffer.concat([images[0], Buffer.alloc(100_000)]);
    registerImage(large).unregister();
    const before = mappedBytes();
    for (let round = 0; round < 10_000; round++) registerImage(large).unregister();
    console.log(JSON.stringify({ entries: entries().length, growth: mappedBytes() - before }));
  },
  churn() {
    registerImage(images[0]);
    for (let round = 0; round < 1000; round++) for (const image of images.map(registerImage)) image.unregister();
  },
  async workers() {
    const start = () => new Worker(new URL(import.meta.url), { workerData: ['churn', ...paths] });
    await Promise.all(Array.from({ length: 4 }, () => new Promise((done) => start().on('exit', done))));
    console.log(JSON.stringify(entries()));
  },
};

await SCENARIOS[scenario]();
