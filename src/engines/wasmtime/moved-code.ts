/**
 * Cranelift's optimizer lifts computations out of loops and sinks them to their first use, and they keep their
 * positions. A stop there would show the state of another statement, so such code loses its owner.
 */

import { NO_INSTRUCTION } from '../../map/packed.js';
import type { CodeOffset } from '../../read/offsets.js';
import { floorIndex } from '../../read/search.js';
import { OP } from '../../read/wasm/instructions.js';
import type { CompiledFunction } from './function.js';
import { MARK } from './outline.js';

const FIRST_NUMERIC = OP.i32Const;
const LAST_NUMERIC = 0xc4;
const VECTOR_PREFIX = 0xfd;
/** Integer divisions and conversions from floats may trap, so they stay in place. */
const TRAPPING = [0x6d, 0x6e, 0x6f, 0x70, 0x7f, 0x80, 0x81, 0x82, 0xa8, 0xa9, 0xaa, 0xab, 0xae, 0xaf, 0xb0, 0xb1];

/** By an instruction's first byte. Vector loads and stores count as movable, which only costs precision. */
const MOVABLE = new Uint8Array(256).fill(1, FIRST_NUMERIC, LAST_NUMERIC + 1);
for (const opcode of [OP.select, OP.selectTyped, VECTOR_PREFIX]) MOVABLE[opcode] = 1;
for (const opcode of TRAPPING) MOVABLE[opcode] = 0;

/** Each row's innermost loop, numbered from 1 with 0 for none, and each loop's enclosing one. */
function findLoops({ outline: { marks }, body, owners }: CompiledFunction): { loopOf: number[]; parents: number[] } {
  const parents = [0];
  const changes = [NO_INSTRUCTION];
  const loops = [0];
  for (let offset = body.start, loop = 0; offset < body.end; offset++) {
    if (marks[offset] < MARK.loop) continue;
    loop = marks[offset] & MARK.loop ? parents.push(loop) - 1 : parents[loop];
    changes.push(offset + 1);
    loops.push(loop);
  }
  return { loopOf: parents.length > 1 ? owners.map((owner) => loops[floorIndex(changes, owner)]) : [], parents };
}

/** A loop's code starts, at the latest, with the first of its instructions that cannot move. */
function disownLifted(compiled: CompiledFunction): void {
  const { owners, body, module } = compiled;
  const { loopOf, parents } = findLoops(compiled);
  if (parents.length === 1) return;
  const firstFixed: CodeOffset[] = parents.map(() => body.end);
  const firstRows = parents.map(() => 0);
  owners.forEach((owner, row) => {
    if (MOVABLE[module.code[owner]]) return;
    for (let loop = loopOf[row]; loop > 0 && owner < firstFixed[loop]; loop = parents[loop]) {
      firstFixed[loop] = owner;
      firstRows[loop] = row;
    }
  });
  loopOf.forEach((loop, row) => {
    if (row < firstRows[loop]) owners[row] = NO_INSTRUCTION;
  });
}

function disownSunk({ owners, body, module }: CompiledFunction): void {
  let lastFixed = body.start;
  for (let row = 1; row < owners.length; row++) {
    const owner = owners[row];
    if (owner === NO_INSTRUCTION) continue;
    if (owner > body.start && !MOVABLE[module.code[owner]]) lastFixed = owner;
    else if (owner === body.start || owner < lastFixed) owners[row] = NO_INSTRUCTION;
  }
}

export function disownMovedCode(compiled: CompiledFunction): void {
  disownLifted(compiled);
  disownSunk(compiled);
}
