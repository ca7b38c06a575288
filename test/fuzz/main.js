// npm run fuzz -- [--inputs 1000000] [--seed 1] [--deep 0.1] [--target NAME] [--only NUMBER]
import { parseArgs } from 'node:util';
import { cpuSeconds, fuzz } from './fuzz.js';
import { TARGETS } from './targets.js';

const text = { type: 'string' };
const { values } = parseArgs({ options: { inputs: text, seed: text, deep: text, target: text, only: text } });
const [inputs, seed, deep] = [Number(values.inputs ?? 1e6), Number(values.seed ?? 1), Number(values.deep ?? 0.1)];

for (const target of values.target ? [values.target] : Object.keys(TARGETS)) {
  const count = values.only ? 1 : Math.ceil(inputs * (values.target ? 1 : TARGETS[target].share));
  const [from, started] = [Number(values.only ?? 0), cpuSeconds()];
  const { failures, refused } = await fuzz({ target, seed, from, to: from + count, deep });
  const seconds = Math.round(cpuSeconds() - started);
  console.log(`${target}: ${count} inputs, ${refused} refused, ${failures.length} failures, ${seconds} s of CPU`);
  // One example for each place that failed.
  for (const { number, cause } of new Map(
    failures.map((failure) => [failure.cause.replace(/.*\n/, ''), failure]),
  ).values()) {
    console.log(`  --target ${target} --seed ${seed} --deep ${deep} --only ${number}\n    ${cause}`);
    process.exitCode = 1;
  }
}
console.log(`peak memory: ${Math.round(process.resourceUsage().maxRSS / 1024)} MB`);
