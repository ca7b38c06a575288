// Runs one target's inputs from `from` up to `to`. Input N depends only on the seed and N, so any one can be run again.
import { parentPort, workerData } from 'node:worker_threads';
import { InputError } from '../../dist/src/read/errors.js';
import { seededRandom } from '../support/index.js';
import { TARGETS } from './targets.js';

// Most inputs throw, and long traces would cost more than the reading.
Error.stackTraceLimit = 3;

const { target, seed, from, to, deep, progress } = workerData;
const cases = await TARGETS[target].cases();
// A seed that is itself refused would make every mutation of it pass.
for (const { seed: bytes, read, use } of cases) {
  read(bytes);
  use?.(bytes, seededRandom(1));
}

for (let number = from; number < to; number++) {
  Atomics.store(progress, 0, number);
  const random = seededRandom(Math.imul(seed, 0x2545f491) ^ number);
  const { seed: bytes, mutate, read, use } = cases[number % cases.length];
  const input = mutate(bytes, random);
  try {
    if (use && random.chance(deep)) use(input, random);
    else read(input);
  } catch (error) {
    if (error instanceof InputError) Atomics.add(progress, 1, 1);
    else
      parentPort.postMessage({
        number,
        cause: String(error?.stack ?? error)
          .split('\n')
          .slice(0, 4)
          .join('\n'),
      });
  }
}
