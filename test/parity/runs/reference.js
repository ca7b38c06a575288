// What a module's own rows say of a run. No code of the product takes part.
import { readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { cached } from '../../support/index.js';
import { outlineModule } from './points.js';
import { buildReplay } from './replay.js';
import { traceModule } from './trace.js';

const OWN_SOURCES = ['module-text', 'points', 'reference', 'replay', 'trace'].map((name) =>
  readFileSync(join(import.meta.dirname, `${name}.js`)),
);

const placeOf = ({ file, line }) => `${file}:${line}`;

/** The place of each point, as a debugger names it: in `exact`, line 0 is a line, and else it continues the last. */
function placesOf({ points }) {
  let [exact, continued] = [];
  return points.map(({ row }) => {
    exact = row ?? exact;
    continued = row?.line ? row : continued;
    return { exact: exact && placeOf(exact), continued: continued && placeOf(continued) };
  });
}

function summarize(outline, { order, changes }, sources) {
  const runs = new Uint32Array(outline.points.length);
  for (const id of order) runs[id]++;
  const lines = new Map();
  for (const { id, row } of outline.points) {
    if (!row?.isStatement || !row.line || !sources.some((source) => row.file.startsWith(source))) continue;
    lines.set(placeOf(row), { file: row.file, line: row.line, runs: runs[id] + (lines.get(placeOf(row))?.runs ?? 0) });
  }
  const places = placesOf(outline);
  const watches = changes.map(({ position, value }) => ({
    value,
    ...places[order[position]],
    store: places[order[position - 1]].continued,
  }));
  return { lines: [...lines.values()], watches };
}

/** Gives the `replay` program; the `lines` of the sources that have a statement, with their `runs`; and the changes that are `watches`. */
export function referenceFor(modulePath, { sources, watched }) {
  const replay = cached('replay', [modulePath, sources, watched, ...OWN_SOURCES], (target, folder) => {
    const outline = outlineModule(modulePath);
    const address = watched ? outline.globals.get(watched.symbol) + (watched.offset ?? 0) : 0;
    const trace = traceModule(modulePath, outline, address);
    buildReplay(outline, trace.order, target, folder);
    writeFileSync(join(folder, 'summary'), JSON.stringify(summarize(outline, trace, sources)));
  });
  return { replay, ...JSON.parse(readFileSync(join(dirname(replay), 'summary'), 'utf8')) };
}
