// The benchmark's rows as an SVG chart: a bar from 1 to each ratio on a logarithmic scale, and a tick at its target.
import { isMet, ratioOf } from './table.js';

const [WIDTH, LABELS, ROW, TOP] = [980, 600, 18, 44];
const [LOWEST, HIGHEST] = [1 / 16, 16];
const GRID = [1 / 16, 1 / 4, 1, 4, 16];
const COLOURS = { met: '#2b7bba', missed: '#d9730d', grid: '#ccc' };

function xOf(ratio) {
  const share = Math.log(Math.min(Math.max(ratio, LOWEST), HIGHEST) / LOWEST) / Math.log(HIGHEST / LOWEST);
  return Math.round(LABELS + 20 + share * (WIDTH - LABELS - 90));
}

const text = (x, y, anchor, words) =>
  `<text x="${x}" y="${y}" text-anchor="${anchor}">${words.replaceAll('`', '').replaceAll('<', '&lt;')}</text>`;
const upright = (x, y, height, colour) => `<path d="M${x} ${y}v${height}" stroke="${colour}"/>`;

function bar(row, position) {
  const y = TOP + position * ROW;
  const [from, to] = [xOf(1), xOf(ratioOf(row))].sort((a, b) => a - b);
  const fill = isMet(row) ? COLOURS.met : COLOURS.missed;
  return [
    text(LABELS, y + 12, 'end', `${row.work} · ${row.module} · beside ${row.beside}`),
    `<rect x="${from}" y="${y + 3}" width="${Math.max(to - from, 1)}" height="${ROW - 6}" fill="${fill}"/>`,
    ...(row.target ? [upright(xOf(row.target), y + 1, ROW - 2, '#000')] : []),
    text(WIDTH - 10, y + 12, 'end', ratioOf(row).toFixed(2)),
  ];
}

export function chart(rows) {
  const height = TOP + rows.length * ROW + 10;
  const gridLine = (ratio) => [
    upright(xOf(ratio), TOP, rows.length * ROW, COLOURS.grid),
    text(xOf(ratio), TOP - 6, 'middle', ratio < 1 ? `1/${1 / ratio}` : `${ratio}`),
  ];
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${height}" font-family="sans-serif" font-size="11">`,
    `<rect width="${WIDTH}" height="${height}" fill="#fff"/>`,
    text(WIDTH - 10, 16, 'end', 'Ours divided by theirs: less is better. A tick marks the target; orange misses it.'),
    ...GRID.flatMap(gridLine),
    ...rows.flatMap(bar),
    '</svg>\n',
  ].join('\n');
}
