// What the parts of the benchmark share: the modules, and the timing of a whole process.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { corpusFolder, tempFolder } from '../test/support/files.js';
import { output, run } from '../test/support/run.js';
import { tool, toolsFolder } from '../test/support/tools.js';

/** `REDWARF_ROUNDS=1` gives a quick look. */
export const ROUNDS = Number(process.env.REDWARF_ROUNDS ?? 5);

const CORPUS_MODULES = { Rust: 'wzprof/rust-debug-simple.wasm', 'C++': 'sightglass/gcc-loops.wasm' };

/** Paths by name. The corpus is optional. */
export const MODULES = {
  Ruby: join(toolsFolder, 'ruby/package/dist/ruby.debug+stdlib.wasm'),
  ...Object.fromEntries(
    Object.entries(CORPUS_MODULES)
      .map(([name, path]) => [name, join(corpusFolder, path)])
      .filter(([, path]) => existsSync(path)),
  ),
};

/**
 * Runs a program and gives its wall time, peak memory and standard output. With `mayFail`, its exit code does not
 * matter and its output is thrown away.
 */
export function timed(program, args, { mayFail = false, ...options } = {}) {
  const record = join(tempFolder(), 'usage');
  const command = ['--quiet', '--format=%M', `--output=${record}`, program.includes('/') ? program : tool(program)];
  const start = performance.now();
  const stdout = (mayFail ? run : output)('time', [...command, ...args], {
    timeout: 0,
    ...(mayFail && { stdio: 'ignore' }),
    ...options,
  });
  const seconds = (performance.now() - start) / 1000;
  return { seconds, megabytes: (Number(readFileSync(record, 'utf8')) * 1024) / 1e6, stdout: mayFail ? '' : stdout };
}

export const median = (numbers) => numbers.toSorted((a, b) => a - b)[numbers.length >> 1];

/**
 * Calls each function of an object `rounds` times, in turn, so that a change in load falls on all alike. Gives each
 * one's last result with the medians of its `seconds` and `megabytes`.
 */
export function medians(contenders, rounds = ROUNDS) {
  const results = Object.fromEntries(Object.keys(contenders).map((name) => [name, []]));
  for (let round = 0; round < rounds; round++) {
    for (const [name, contender] of Object.entries(contenders)) results[name].push(contender());
  }
  const summary = (runs) => ({
    ...runs.at(-1),
    seconds: median(runs.map(({ seconds }) => seconds)),
    megabytes: median(runs.map(({ megabytes }) => megabytes)),
  });
  return Object.fromEntries(Object.entries(results).map(([name, runs]) => [name, summary(runs)]));
}

export function keptIn({ lines, variables }) {
  return `${lines.kept.toLocaleString('en')} lines, ${variables.kept.toLocaleString('en')} variables`;
}
