// Cuts each body into points: stretches of instructions that run as one, within one row and one scope.
import { readBodies, readEntries, readSections, readSequences } from './module-text.js';

/** These only give the code its shape. Natively they would be labels, so a row that has nothing else never runs. */
const STRUCTURE = /^(block|loop|end|nop)$/;
const CALL = /^call(_indirect)?$/;
const STORE = /\.store|^memory\.(copy|fill)/;

function boundsOf(scope, bounds = new Set()) {
  for (const bound of scope?.ranges ?? []) bounds.add(bound);
  for (const child of scope?.children ?? []) boundsOf(child, bounds);
  return bounds;
}

const isSameLine = (a, b) => a?.line === b.line && a.file === b.file;

/**
 * A point has the `address` of its first instruction, and its `row` if one starts there. Its `kind` tells how it ends:
 * `enter` is a function's entry, `call` and `return` end in that instruction, and `plain` is the rest.
 */
function pointsOf({ start, end, instructions }, rows, scope) {
  const bounds = boundsOf(scope);
  // A function with no prologue has no row of its own, and natively opens on the line of its declaration.
  const hasPrologue = !rows[0]?.endsPrologue;
  const opening = rows[0] && { ...rows[0], endsPrologue: false };
  const first = instructions.find(({ name }) => name !== 'block');
  if (!hasPrologue && first.name === 'loop' && scope?.line) opening.line = scope.line;
  const points = [{ kind: 'enter', address: start, row: opening }];
  let [next, row, statement, endsPrologue, isDue] = [+hasPrologue, undefined, undefined, false, true];
  let [afterCall, afterStore] = [false, false];
  for (const { address, name } of instructions) {
    for (; rows[next]?.address <= address; next++) {
      row = rows[next];
      if (row.isStatement) statement = row;
      endsPrologue ||= row.endsPrologue;
    }
    const isLast = address === end - 1;
    isDue ||= bounds.has(address) || STRUCTURE.test(name);
    if (name === 'loop' && endsPrologue) {
      // As natively, a breakpoint on the function lies before a loop that it opens with.
      points.push({ kind: 'plain', address, row: { ...opening, endsPrologue } });
      endsPrologue = false;
    }
    if (STRUCTURE.test(name) && !isLast) continue;
    const kind = CALL.test(name) ? 'call' : isLast || name === 'return' ? 'return' : 'plain';
    if (isDue || row || kind !== 'plain') {
      const started = row && { ...row, isStatement: isSameLine(statement, row), endsPrologue };
      points.push({ kind, address, row: started });
      if (row?.line !== 0) statement = undefined;
      if (row) [row, endsPrologue] = [undefined, false];
    }
    // A call may end in a watched store of the host's. The instruction after either is where a watchpoint reports.
    if (afterCall || afterStore) points.at(-1).follows = true;
    [afterCall, afterStore] = [kind === 'call', STORE.test(name)];
    isDue = afterCall || afterStore || name === 'br_if';
  }
  return points;
}

/** All that the reference needs of a module. Points are numbered through all of its `bodies`. */
export function outlineModule(modulePath) {
  const sections = readSections(modulePath);
  const sequences = readSequences(modulePath);
  const { functions, globals } = readEntries(modulePath);
  const bodies = readBodies(modulePath, sections.find(({ name }) => name === 'Code').start).map((body) => {
    const [rows = [], scope] = [sequences.get(body.end), functions.get(body.end)];
    const { start, end, instructions } = body;
    return { start, end, first: instructions[0].address, rows, scope, points: pointsOf(body, rows, scope) };
  });
  const points = bodies.flatMap((body) => body.points.map((point) => Object.assign(point, { body })));
  for (const [id, point] of points.entries()) point.id = id;
  return { sections, bodies, points, globals };
}
