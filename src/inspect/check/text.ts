import { counted, joinLines } from '../text.js';
import type { Check, Coverage, Finding, Share } from './types.js';

function shareLine(noun: string, { covered, total }: Share): string {
  // Rounded down, so that 100% means all.
  const percent = total === 0 ? '' : ` (${(Math.floor((covered / total) * 1000) / 10).toFixed(1)}%)`;
  return `  ${noun.padEnd(11)}${covered} of ${total}${percent}`;
}

function findingLines({ kind, severity, count, examples }: Finding): string[] {
  return [
    `${severity}: ${kind} (${count})`,
    ...examples.map(({ path, message }) => `  ${path}: ${message}`),
    ...(count > examples.length ? [`  and ${count - examples.length} more`] : []),
  ];
}

function coverageLines({ functions, statements, variables, losses }: Coverage): string[] {
  return [
    'coverage',
    ...Object.entries({ functions, statements, variables }).map(([noun, share]) => shareLine(noun, share)),
    ...losses.map(({ reason, description, count }) => `  ${reason} (${count}): ${description}`),
  ];
}

/** The text that `redwarf check` prints. */
export function formatCheck({ hints, findings, coverage }: Check): string {
  const total = (wanted: Finding['severity']): string => {
    const counts = findings.map(({ severity, count }) => (severity === wanted ? count : 0));
    return counted(
      counts.reduce((sum, count) => sum + count, 0),
      wanted,
    );
  };
  return joinLines([
    ...findings.flatMap(findingLines),
    ...(coverage ? coverageLines(coverage) : ['coverage: not counted, as transform would refuse this map']),
    ...hints.map((hint) => `hint: ${hint}`),
    `${total('error')}, ${total('warning')}`,
  ]);
}
