// LLVM may describe a structure that lies in the stack frame by the constants that were first stored in it. It does
// not take them back when a callee, or a store through a pointer, changes the structure.
import { DW_OP } from '../../src/read/dwarf/constants.js';
import type { Body, WasmModule } from '../../src/read/wasm/module.js';
import type { Piece } from '../expression/parse.js';
import { findFrameCopies } from './frame-set-up.js';
import { factsOf } from './types.js';
import { distrusting, type Variables, type WasmLocation } from './variables.js';

const isConstantPart = ({ kind, terminator, slots, usesFrameBase, readsMemory }: Piece): boolean =>
  terminator !== undefined && kind === 'value' && slots.length === 0 && !usesFrameBase && !readsMemory;

const hasConstantPart = ({ expression }: WasmLocation): boolean => expression.pieces.some(isConstantPart);

/** Whether a part that was a constant is later left empty, as when LLVM loses track of the stores to it. */
function forgetsConstant(list: WasmLocation[]): boolean {
  const constantAt = new Set<number>();
  return list.some(({ expression }) => {
    let offset = 0;
    for (const piece of expression.pieces) {
      if (piece.kind === 'empty' && constantAt.has(offset)) return true;
      if (isConstantPart(piece)) constantAt.add(offset);
      offset += (piece.terminator?.first ?? 0) * (piece.terminator?.code === DW_OP.piece ? 8 : 1);
    }
    return false;
  });
}

/** Where in the frame a piece lies, if that is plain to see. */
function frameOffset({ kind, operations, slots }: Piece, frameLocal: number | undefined): number | undefined {
  const [{ code, first }, ...rest] = kind === 'memory' ? operations : [{ code: 0, first: 0 }];
  const isFrameLocal = code === DW_OP.WASM_location && slots[0].kind === 'local' && slots[0].index === frameLocal;
  if ((code !== DW_OP.fbreg && !isFrameLocal) || rest.some((step) => step.code !== DW_OP.plus_uconst)) return undefined;
  return rest.reduce((sum, step) => sum + step.first, isFrameLocal ? 0 : first);
}

/** Which variables are ever placed in the frame, and the longest stretch of it in which none is. */
function surveyFrame(
  frameSize: number,
  variables: Variables,
  sizeOf: (entry: number) => number,
): { residents: Set<number>; room: number } {
  const residents = new Set<number>();
  const taken: [number, number][] = [[frameSize, frameSize]];
  for (const [entry, list] of variables.locations) {
    for (const piece of (list ?? []).flatMap(({ expression }) => expression.pieces)) {
      const offset = frameOffset(piece, variables.frameLocal);
      if (offset === undefined) continue;
      residents.add(entry);
      taken.push([offset, offset + (piece.terminator?.code === DW_OP.piece ? piece.terminator.first : sizeOf(entry))]);
    }
  }
  let [room, reached] = [0, 0];
  for (const [from, to] of taken.sort(([a], [b]) => a - b)) {
    room = Math.max(room, Math.min(from, frameSize) - reached);
    reached = Math.max(reached, to);
  }
  return { residents, room };
}

/** Marks the constant pieces of each variable that lies in the frame, or that shows signs of it and fits a hole there. */
export function doubtOutdatedConstants(module: WasmModule, body: Body, variables: Variables): void {
  if (variables.frameLocal === undefined) return;
  const suspects = [...variables.locations].filter(([, list]) => list?.some(hasConstantPart));
  if (suspects.length === 0) return;
  const sizeOf = (entry: number): number => factsOf(variables.subprogram.unit.entry(entry).type).size;
  const { residents, room } = surveyFrame(findFrameCopies(module, body)[0]?.size ?? 0, variables, sizeOf);
  for (const [entry, list] of suspects) {
    // LLVM may keep some of a variable in locals, and only the rest in the frame.
    const seemsResident = sizeOf(entry) <= 2 * room && forgetsConstant(list ?? []);
    if (!residents.has(entry) && !seemsResident) continue;
    for (const location of list?.filter(hasConstantPart) ?? [])
      location.expression = distrusting(location.expression, 'outdated-constant', isConstantPart);
  }
}
