// wasm-opt and wasm-bindgen update the DWARF's addresses, but not the numbers of the locals that it names.
import { unlessDamaged } from '../../src/read/errors.js';
import type { CodeOffset } from '../../src/read/offsets.js';
import type { Body } from '../../src/read/wasm/module.js';
import { findFrameCopies } from './frame-set-up.js';
import { LocalWrites } from './local-writes.js';
import type { Program } from './program.js';
import { Variables } from './variables.js';

const SAMPLED_FUNCTIONS = 100;
/** In sound modules at most one range in twenty starts after a write to some other local; after wasm-opt, half do. */
const AGREEMENTS_PER_DISAGREEMENT = 4;
/** How many contradictions, or disagreeing witnesses, convict a module that no known tool has marked. */
const LEAST_WITHOUT_MARK = 8;

/** Whether one function's DWARF names a local that is gone, or another local for its frame than its prologue sets. */
export function contradictsCode(program: Program, body: Body, { highestLocal, frameLocal }: Variables): boolean {
  if (highestLocal >= program.locals(body).length) return true;
  const copies = frameLocal === undefined ? [] : findFrameCopies(program.module, body);
  return copies.length > 0 && copies.every(({ local }) => local !== frameLocal);
}

/** LLVM starts a variable's range right after the write to its local, so each range that follows a write is a witness. */
function witnesses(writes: LocalWrites, { locations }: Variables): boolean[] {
  const agreesAt = new Map<CodeOffset, boolean>();
  for (const { from, expression } of [...locations.values()].flatMap((list) => list ?? [])) {
    const local = expression.highestLocal >= 0 ? writes.writtenBefore(from) : undefined;
    if (local === undefined || agreesAt.get(from)) continue;
    agreesAt.set(
      from,
      expression.slots.some(({ kind, index }) => kind === 'local' && index === local),
    );
  }
  return [...agreesAt.values()];
}

/** Binaryen gives every row an address of its own, which compilers do only where a sequence starts. */
function cameFromBinaryen(program: Program, { subprogram }: Variables): boolean {
  const lines = program.lines(subprogram.unit);
  return lines !== undefined && lines.addressResets * 2 > lines.count;
}

/**
 * Whether a tool renumbered the module's locals. One function seldom has enough evidence, so a sample decides for all.
 * Unless the tool left its mark, a little is not enough: unoptimized code has so few witnesses that one could decide.
 */
function wereLocalsRenumbered(program: Program): boolean {
  const { module } = program;
  let [sampled, contradicted, agreeing, disagreeing] = [0, 0, 0, 0];
  let isMarked = false;
  for (const body of module.bodies) {
    const subprogram = program.describe(body)?.subprogram;
    if (!subprogram) continue;
    unlessDamaged(() => {
      const variables = new Variables(subprogram, program, () => {});
      if (variables.highestLocal < 0) return;
      sampled++;
      const before = contradicted + disagreeing;
      if (contradictsCode(program, body, variables)) contradicted++;
      for (const agrees of witnesses(new LocalWrites(module, body), variables)) {
        if (agrees) agreeing++;
        else disagreeing++;
      }
      if (contradicted + disagreeing > before) isMarked ||= cameFromBinaryen(program, variables);
    });
    if (sampled === SAMPLED_FUNCTIONS) break;
  }
  const least = isMarked ? 1 : LEAST_WITHOUT_MARK;
  return contradicted >= least || (disagreeing >= least && disagreeing * AGREEMENTS_PER_DISAGREEMENT > agreeing);
}

export function hasStaleLocals(program: Program): boolean {
  program.hasStaleLocals ??= program.isFromWalrus || wereLocalsRenumbered(program);
  return program.hasStaleLocals;
}
