// A part of the judge of whole runs.
import { describe, expect, test } from 'vitest';
import { fixture } from '../support/index.js';
import { ownProgram } from './programs.js';
import { compareRuns } from './runs/compare.js';
import { judgeHits, judgeSteps, judgeWatches } from './runs/judge.js';
import { compareSampled } from './sampled-values.js';
import { thirdParty } from './third-party.js';

const having = (results, ...verdicts) => results.filter(({ verdict }) => verdicts.includes(verdict));
const loops = ownProgram(fixture('subjects/loops.c'));

describe.each([
  ['node', 'gdb', 'O0'],
  ['node', 'lldb', 'O0'],
  ['node', 'gdb', 'O2'],
  ['wasm2c', 'gdb', 'O0'],
  ['wasm2c', 'lldb', 'O2'],
])('loops on %s, in %s, at -%s', (engine, name, opt) => {
  test.each(['hits', 'steps'])('%s', async (task) => {
    const { results } = await compareRuns(loops, task, { engine, debugger: name, opt });
    expect(having(results, 'wrong', 'unjudged', ...(task === 'hits' && opt === 'O0' ? ['rows'] : []))).toEqual([]);
    expect(having(results, 'native').length).toBeGreaterThan(25);
  });
});

describe('a csmith program', () => {
  const sizes = { lines: 100, steps: 150, changes: 20, stops: 8 };

  test.each(['hits', 'steps', 'watches'])('%s', async (task) => {
    const { results } = await compareRuns(thirdParty('csmith-3'), task, sizes);
    expect(having(results, 'wrong')).toEqual([]);
    expect(having(results, 'native').length).toBeGreaterThanOrEqual(20);
  });

  test('values', async () => {
    const { results } = await compareSampled(thirdParty('csmith-3'), sizes);
    expect(having(results, 'wrong', 'missing')).toEqual([]);
    expect(having(results, 'right').length).toBeGreaterThan(100);
  });
});

describe('the judge', () => {
  const verdicts = (results) => results.map(({ verdict }) => verdict);

  test("tells the native build's count from that of the module's rows, and from any other", () => {
    const counts = (...hits) => hits.map((count, line) => ({ place: `a.c:${line}`, hits: count }));
    const answers = { subject: counts(5, 4, 1), native: counts(5, 5, 5, 0), rows: counts(5, 4, 5, 0) };
    expect(verdicts(judgeHits(answers))).toEqual(['native', 'rows', 'wrong', 'wrong']);
  });

  test('finds a line that a step skips, and a run that ends early', () => {
    const walk = (...lines) => lines.map((line) => ({ place: `a.c:${line}`, ours: true, command: 'step' }));
    const rows = walk(1, 2, 3, 4, 5, 6, 7, 8);
    const judged = (subject) => verdicts(judgeSteps({ subject, native: rows, rows }, 100));
    expect(judged(walk(1, 3, 4, 5, 6, 7, 8))).toEqual(['wrong', 'wrong', ...Array(5).fill('native')]);
    expect(judged(walk(1, 2, 3, 4, 5, 6, 7))).toEqual([...Array(6).fill('native'), 'wrong']);
  });

  test('finds a change that a watchpoint misses', () => {
    const native = [1, 2].map((value) => ({ value, place: 'a.c:3' }));
    const rows = native.map(({ value, place }) => ({ value, exact: place, continued: place }));
    expect(verdicts(judgeWatches({ subject: native.slice(0, 1), native, rows }))).toEqual(['native', 'wrong']);
  });
});
