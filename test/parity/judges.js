// Each question that `npm run parity` asks of a program, with the way to show its answers.
import { judgeBehaviour } from '../behaviour/judge.js';
import { judgeRegister } from '../engines/node/judge.js';
import { NODES } from '../engines/node/support.js';
import { compare } from './compare.js';
import { UNREACHED } from './judge.js';
import { countOf, describe, summary, tally } from './report.js';
import { compareRuns, RUN_TASKS } from './runs/compare.js';
import { compareSampled } from './sampled-values.js';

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
    unjudged: countOf(results, 'unjudged'),
  }),
  describe: ({ text }) => text && `  wrong: ${text}`,
});

/** It has programs of its own, so its rows are the ways to run them. */
const behaviour = {
  rows: ({ engine }) =>
    engine !== 'node'
      ? [{ name: engine, run: () => judgeBehaviour({ engine }) }]
      : Object.entries(NODES).flatMap(([name, node]) => [
          { name: `debug, ${name}`, run: () => judgeBehaviour({ engine, node }) },
          { name: `register, ${name}`, run: () => judgeRegister({ node }) },
        ]),
  ask: ({ run }) => ({
    results: run().map((result) => ({
      ...result,
      verdict: result.equal ? 'native' : result.asWithoutUs ? 'engine' : 'wrong',
    })),
  }),
  tally: (results) => ({
    'as native': countOf(results, 'native'),
    'as engine': countOf(results, 'engine'),
    wrong: countOf(results, 'wrong'),
  }),
  describe: ({ program, difference }) => `  wrong: ${program}: ${difference}`,
};

export const JUDGES = { values, ...Object.fromEntries(RUN_TASKS.map((task) => [task, stops(task)])), behaviour };
