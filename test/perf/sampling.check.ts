// npm run test:perf. It needs a system that lets a process be sampled.
import { readFileSync, rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { codeBlocks } from '../support/docs.js';
import { output } from '../support/index.js';
import { project } from './project.js';

const [COMMANDS] = codeBlocks('docs/profiling.md', 'sh');

/** Runs commands that end in `perf report`, and gives the words of its first row, without the share. */
function hottest(commands, cwd = project()) {
  const report = output('sh', ['-ec', commands], { cwd, env: { HOME: cwd, ROUNDS: '60000000' } });
  const [row] = /^ *\d+\.\d+%.*/m.exec(report) ?? [report];
  console.log(row);
  return words(row);
}

const words = (row) => row.trim().split(/ +/).slice(1);

test('perf report attributes the hot loop to its C line, as the manual shows', () => {
  expect(hottest(COMMANDS)).toEqual(words(codeBlocks('docs/profiling.md', 'text')[0]));
});

test('a perf map names the hot function', () => {
  const cwd = project();
  const record = `REDWARF_PERF=map perf record -e cpu-clock -F 99 sh -c 'echo $$ > pid; exec node --import redwarf/register app.mjs'`;
  const row = hottest(`${record}; perf report --stdio --sort sym`, cwd);
  rmSync(`/tmp/perf-${Number(readFileSync(`${cwd}/pid`, 'utf8'))}.map`);
  expect(row).toEqual(['[.]', 'churn']);
});
