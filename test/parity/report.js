import { EXCLUSIONS } from './judge.js';

const VERDICTS = ['right', 'missing', 'wrong', 'module wrong', 'withheld', 'unlocated'];

export const countOf = (results, wanted) => results.filter(({ verdict }) => verdict === wanted).length;

export function tally(results) {
  const counts = Object.fromEntries(VERDICTS.map((verdict) => [verdict, countOf(results, verdict)]));
  const judged = counts.right + counts.missing + counts.wrong;
  // Rounded down, so that 100% means all.
  return { ...counts, percent: judged === 0 ? 0 : Math.floor((1000 * counts.right) / judged) / 10 };
}

export const columns = (label, cells) => label.padEnd(18) + cells.map((cell) => String(cell).padStart(13)).join('');

const row = (label, results) => columns(label, Object.values(tally(results)));

const clipped = (text) => String(text).replace(/\s+/g, ' ').slice(0, 300);

/** One line for a value that is not right, with its first leaf at fault. */
export function describe({ stop, frame, verb, subject, verdict, faults, location }) {
  const { path, expected, shown } = faults.find((fault) => fault.verdict === verdict) ?? faults[0];
  const question = `line ${stop}, ${frame}: ${verb} ${subject}`;
  const source = location ? ` by ${location}` : '';
  return `  ${verdict}: ${question} ${path}: ${clipped(shown)}${source} (native: ${clipped(expected)})`;
}

function category({ verb, isPrinted }) {
  if (isPrinted && verb !== 'finish') return 'library types';
  const named = { variable: 'variables', global: 'globals', line: 'frames', frame: 'frames' };
  return named[verb] ?? (['set', 'watch', 'finish', 'call'].includes(verb) ? verb : 'expressions');
}

export function summary(results) {
  const categories = [...new Set(results.map(category))].sort();
  const excluded = results.flatMap((result) => result.excluded);
  const leaves = results.reduce((sum, result) => sum + result.leaves, 0);
  return [
    ...categories.map((name) =>
      row(
        name,
        results.filter((result) => category(result) === name),
      ),
    ),
    row('total', results),
    '',
    `${results.length} values with ${leaves} leaves. Excluded:`,
    ...Object.entries(EXCLUSIONS).map(
      ([name, why]) => `${String(excluded.filter((used) => used === name).length).padStart(7)} ${name}: ${why}`,
    ),
  ].join('\n');
}
