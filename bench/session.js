// What one more function costs a JIT: translating it and registering its image, in a module that is already open.
import { readFileSync } from 'node:fs';
import { JitSession } from '../dist/src/jit.js';
import { mergeReports } from '../dist/transform/report.js';
import { denseMap } from '../test/support/maps.js';
import { seededRandom } from '../test/support/random.js';
import { generateModule } from './generate.js';
import { keptIn, MODULES, median } from './measure.js';

const WORK = 'One more function, median';
const SAMPLE = 3000;
const LIMIT_MS = 1;
/** Caches hold less of a larger module. */
const ALLOWED_RISE = 1.5;

/** Each function is added once, and in random order, so that none finds its unit in a cache more often than by luck. */
function open(bytes) {
  const { functions, ...instance } = denseMap(bytes, { stackSlots: 0 });
  const sample = seededRandom(1).shuffled(functions).slice(0, SAMPLE);
  const session = new JitSession(bytes, instance);
  const [times, reports] = [[], []];
  return {
    addNext() {
      if (sample.length === 0) return;
      const start = performance.now();
      reports.push(session.add([sample.pop()]));
      times.push(performance.now() - start);
    },
    close() {
      session.close();
      return { ours: median(times), kept: keptIn(mergeReports(reports)) };
    },
  };
}

/** The modules take turns, so that a change in load falls on all alike. */
function addFunctions(...modules) {
  const jits = modules.map(open);
  for (let i = 0; i < SAMPLE; i++) for (const jit of jits) jit.addNext();
  return jits.map((jit) => jit.close());
}

export async function measure() {
  const rows = Object.entries(MODULES).map(([module, path]) => {
    const [result] = addFunctions(readFileSync(path));
    return { work: WORK, module, beside: 'the limit', ...result, peer: LIMIT_MS, unit: 'ms', target: 1 };
  });
  const [small, large] = addFunctions(
    ...[110, 1100].map((units) => generateModule({ units, functions: 28, statements: 80 }).bytes),
  );
  const growth = { module: '30,800 generated functions', beside: 'a tenth as many', target: ALLOWED_RISE };
  return [...rows, { work: WORK, ...growth, ...large, peer: small.ours, unit: 'ms' }];
}
