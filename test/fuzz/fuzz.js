import { Worker } from 'node:worker_threads';

/** For one input of a few kilobytes. Time is the process's own CPU time, so that a busy machine fails nothing. */
export const LIMITS = { cpuSeconds: 3, heapMegabytes: 256, residentMegabytes: 768 };
const NOT_STARTED = -1;

export const cpuSeconds = () => Object.values(process.cpuUsage()).reduce((a, b) => a + b) / 1e6;

/** Resolves to what stopped the worker early, if anything. */
function supervise(data, onFailure) {
  const resourceLimits = { maxOldGenerationSizeMb: LIMITS.heapMegabytes };
  const worker = new Worker(new URL('worker.js', import.meta.url), { workerData: data, resourceLimits });
  let [cause, number, since] = [undefined, NOT_STARTED, 0];
  const watchdog = setInterval(() => {
    const current = Atomics.load(data.progress, 0);
    if (current !== number || current === NOT_STARTED) [number, since] = [current, cpuSeconds()];
    if (cpuSeconds() - since > LIMITS.cpuSeconds) cause = 'too much time';
    else if (process.memoryUsage.rss() > LIMITS.residentMegabytes * 2 ** 20) cause = 'too much memory';
    if (cause) worker.terminate();
  }, 100);
  worker.on('message', onFailure).on('error', (error) => {
    cause = error.stack;
  });
  return new Promise((done) => worker.on('exit', () => done(cause))).finally(() => clearInterval(watchdog));
}

/**
 * Reads a target's inputs `[from, to)`, and translates or dumps the share `deep` of them, which costs ten times as much.
 * A failure is a hang, a blow-up of memory, or any error but an `InputError`.
 */
export async function fuzz({ target, seed, from, to, deep }) {
  // The input being read, and how many were refused.
  const progress = new Int32Array(new SharedArrayBuffer(8));
  const failures = [];
  while (from < to) {
    progress[0] = NOT_STARTED;
    const cause = await supervise({ target, seed, from, to, deep, progress }, (failure) => failures.push(failure));
    if (!cause) break;
    if (progress[0] === NOT_STARTED) throw new Error(`the ${target} target did not start: ${cause}`);
    failures.push({ number: progress[0], cause });
    from = progress[0] + 1;
  }
  return { failures, refused: progress[1] };
}
