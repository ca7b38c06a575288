// Judges our locations for a module that wasm-opt rewrote, by those for the module that it was given.

import { transform } from '../../../dist/src/index.js';
import { Cursor } from '../../../dist/src/read/cursor.js';
import { DW_OP } from '../../../dist/src/read/dwarf/constants.js';
import { readExpression } from '../../../dist/src/read/dwarf/expression.js';
import { WasmModule } from '../../../dist/src/read/wasm/module.js';
import { evaluate } from '../../core/stack-machine.js';
import { denseMap, wasmOffsets } from '../../support/maps.js';
import { trace } from './trace.js';

const CFA = 1n << 47n;
const CONTEXT = 1n << 45n;
const MEMORY = 1n << 44n;
const FORMAT = { version: 5, addressSize: 8, offsetSize: 4 };

/** The pieces that have a location, each with its offset in the variable. */
function piecesOf(bytes) {
  const ends = readExpression(new Cursor(bytes, 'location'), FORMAT).filter(
    ({ code }) => code === DW_OP.piece || code === DW_OP.bit_piece,
  );
  if (ends.length === 0) return [{ offset: 0, bytes }];
  let [offset, from] = [0, 0];
  return ends.flatMap(({ code, start, end, first }) => {
    const size = code === DW_OP.piece ? first : first / 8;
    const piece = start > from ? [{ offset, bytes: bytes.subarray(from, start) }] : [];
    [offset, from] = [offset + size, end];
    return piece;
  });
}

/** What a frame holds at a host address of the map. A word of linear memory holds its own address. */
function readerOf(address, { values }, { globals }) {
  if (address < CONTEXT) return () => address % MEMORY;
  const isInFrame = address > 2n * CONTEXT;
  const offset = Number(address - (isInFrame ? CFA : CONTEXT));
  const { context, local, stack, index } = (isInFrame ? values : globals).find(({ at }) => at.offset === offset) ?? {};
  if (local !== undefined) return (frame) => frame.locals[local] ?? 0n;
  if (stack !== undefined) return (frame) => frame.stack[stack] ?? 0n;
  if (index !== undefined) return (frame) => frame.globals[index] ?? 0n;
  return () => (context ? CONTEXT : MEMORY);
}

/** A piece's value as a function of the frame. It is evaluated anew only when something that it read has changed. */
function evaluator(bytes, entry, map) {
  let inputs;
  let value;
  return (frame) => {
    if (inputs?.every((input) => input.read(frame) === input.value)) return value;
    inputs = [];
    const load = (address, size) => {
      const read = readerOf(address, entry, map);
      inputs.push({ read, value: read(frame) });
      return BigInt.asUintN(8 * size, read(frame));
    };
    ({ value } = evaluate(bytes, { addressSize: 8, cfa: CFA, load }, 8));
    return value;
  };
}

/** By Wasm offset: the pieces of variables that we locate there, given a map that places everything. */
function piecesByOffset(module, bodies) {
  const map = denseMap(module.bytes);
  map.functions = map.functions.filter(({ index }) => bodies.has(module.body(index)));
  const located = new Map();
  const offsets = new Map(map.functions.map((entry) => [entry, wasmOffsets(module, module.body(entry.index))]));
  const onLocation = (variable, from, to, result) => {
    if (to === Infinity || typeof result === 'string') return;
    const entry = map.functions.findLast(({ address }) => address <= from);
    // wasm-opt keeps the entries as they are, so a variable has the same offset in both modules.
    const pieces = piecesOf(result).map(({ offset, bytes }) => ({
      key: variable.offset * 64 + (offset % 64),
      variable,
      read: evaluator(bytes, entry, map),
    }));
    for (const offset of offsets.get(entry).slice((from - entry.address) / 4, (to - entry.address) / 4))
      located.set(offset, [...(located.get(offset) ?? []), ...pieces]);
  };
  transform(module.bytes, map, { onLocation });
  return located;
}

/** Reads every located piece before every instruction that runs, and tells of each new value or moment. */
function readAll(bytes, hear) {
  const module = new WasmModule(bytes);
  const { bodies, replay } = trace(module);
  const located = piecesByOffset(module, bodies);
  replay((frame) => {
    for (const piece of located.get(frame.site.offset) ?? []) {
      const value = piece.read(frame);
      if (value === piece.value && frame.moment === piece.moment) continue;
      piece.value = value;
      piece.moment = frame.moment;
      hear(piece, frame.site.offset);
    }
  });
}

/** By piece and moment: the values that it has between one call or store and the next. */
export function valuesOf(bytes) {
  const values = new Map();
  readAll(bytes, ({ key, moment, value }) => {
    if (!values.has(key)) values.set(key, new Map());
    const moments = values.get(key);
    if (!moments.get(moment)?.push(value)) moments.set(moment, [value]);
  });
  return values;
}

/** A piece is wrong if it ever has a value that the original does not have at that moment. */
export function judgeRewritten(original, bytes) {
  const right = new Set();
  const wrong = new Map();
  readAll(bytes, ({ key, moment, value, variable }, offset) => {
    const expected = original.get(key)?.get(moment);
    if (expected?.includes(value)) right.add(key);
    else if (expected && !wrong.has(key))
      wrong.set(key, { name: variable.name, entry: variable.offset, offset, value, expected });
  });
  return { right: [...right].filter((key) => !wrong.has(key)).length, wrong: [...wrong.values()] };
}
