// The benchmark's rows as a Markdown table.

const HEADINGS = ['Work', 'Module', 'Beside', 'Ours', 'Theirs', 'Ratio', 'Target', 'Kept'];

export const ratioOf = ({ ours, peer }) => ours / peer;
export const isMet = (row) => ratioOf(row) <= (row.target ?? Infinity);

const amount = (value, unit) =>
  `${value >= 100 ? Math.round(value).toLocaleString('en') : value.toPrecision(2)} ${unit}`;

function cells(row) {
  const { work, module, beside, ours, peer, unit, target = '', kept = '' } = row;
  const verdict = isMet(row) ? `${target}` : `${target}, **missed**`;
  return [work, module, beside, amount(ours, unit), amount(peer, unit), ratioOf(row).toFixed(2), verdict, kept];
}

export function table(rows) {
  const lines = [HEADINGS, HEADINGS.map(() => '---'), ...rows.map(cells)];
  return lines.map((line) => `| ${line.join(' | ')} |\n`).join('');
}
