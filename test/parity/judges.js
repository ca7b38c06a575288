// Each question that `npm run parity` asks of a program, with the way to show its answers.
import { compare } from './compare.js';
import { UNREACHED } from './judge.js';
import { describe, summary, tally } from './report.js';
import { compareRuns, RUN_TASKS } from './runs/compare.js';
import { compareSampled } from './sampled-values.js';

const countOf = (results, wanted) => results.filter(({ verdict }) => verdict === wanted).length;

const values = {
  ask: (program, settings) => (program.path ? compare(program.path, settings) : compareSampled(program, settings)),
  tally,
  describe,
  summary,
  needsLog: ({ faults }) => faults[0].shown === UNREACHED,
};

const stops = (task) => ({
  ask: (program, settings) => compareRuns(program, task, settings),
  tally: (results) => ({
    'as native': countOf(results, 'native'),
    'as its rows': countOf(results, 'rows'),
    wrong: countOf(results, 'wrong'),
  }),
  describe: ({ text }) => text && `  wrong: ${text}`,
});

export const JUDGES = { values, ...Object.fromEntries(RUN_TASKS.map((task) => [task, stops(task)])) };
