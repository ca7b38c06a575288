import { counted, joinLines } from '../text.js';
import type { Check, Finding, Share } from './types.js';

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

/** The text that `redwarf check` prints. */
export function formatCheck({ hints, findings, coverage }: Check): string {
  const { functions, statements, variables } = coverage;
  const total = (wanted: Finding['severity']): string => {
    const counts = findings.map(({ severity, count }) => (severity === wanted ? count : 0));
    return counted(
      counts.reduce((sum, count) => sum + count, 0),
      wanted,
    );
  };
  return joinLines([
    ...findings.flatMap(findingLines),
    'coverage',
    shareLine('functions', functions),
    shareLine('statements', statements),
    variables ? shareLine('variables', variables) : '  variables  not counted until the errors are mended',
    ...Object.entries(variables?.losses ?? {}).map(([reason, count]) => `    ${reason}: ${count}`),
    ...hints.map((hint) => `hint: ${hint}`),
    `${total('error')}, ${total('warning')}`,
  ]);
}
