import { NO_INSTRUCTION } from '../../src/map/packed.js';
import { InstructionReader, OP } from '../../src/read/wasm/instructions.js';
import type { Body, WasmModule } from '../../src/read/wasm/module.js';
import { FIRST_PREFIX, LAST_PREFIX } from '../../src/read/wasm/opcodes.js';
import { instructionOffsets } from '../../src/read/wasm/scan.js';
import { append, type Ranges } from '../ranges.js';
import type { Ledger } from '../report.js';
import type { CodeLayout } from './code-layout.js';

const MAPPED = 1;
const CALLS = 2;
const BULK_OPERATIONS = { first: 0xfc0008, last: 0xfc0011 };
const ATOMIC_WAITS = { first: 0xfe0000, last: 0xfe0002 };
const GC_PREFIX = 0xfb;

/** A mark for each byte of the body at `start`. */
interface Marks {
  start: number;
  bytes: Uint8Array;
}

/** By first byte: the instructions that compilers may implement by a call, to the guest or to their runtime. */
const MAY_CALL = new Uint8Array(256).fill(1, FIRST_PREFIX, LAST_PREFIX + 1);
for (const opcode of [OP.call, OP.callIndirect, OP.callRef, OP.memoryGrow, OP.throw, OP.rethrow, OP.throwRef])
  MAY_CALL[opcode] = 1;

function isPrefixedCall(opcode: number): boolean {
  const within = ({ first, last }: typeof BULK_OPERATIONS): boolean => opcode >= first && opcode <= last;
  return opcode >> 16 === GC_PREFIX || within(BULK_OPERATIONS) || within(ATOMIC_WAITS);
}

/** In a sparse map, a piece stands for every instruction up to the next mapped one. */
function markCalls(module: WasmModule, body: Body, marks: Uint8Array): true {
  const { code } = module;
  const reader = new InstructionReader(module, body);
  const offsets = instructionOffsets(module, body);
  for (let i = 0, lastCall = -1; i < offsets.length; i++) {
    const first = code[offsets[i]];
    if (!MAY_CALL[first] || (first >= FIRST_PREFIX && !isPrefixedCall(reader.readAt(offsets[i]).opcode))) continue;
    let owner = i;
    while (owner > lastCall && !marks[offsets[owner] - body.start]) owner--;
    if (owner < 0) marks[0] = CALLS;
    else if (owner > lastCall) marks[offsets[owner] - body.start] = CALLS;
    lastCall = i;
  }
  return true;
}

/**
 * The code at which a function cannot be a suspended caller. Debuggers look a caller up one byte before its return
 * address, which is never the first byte of a piece; so a piece that may call keeps that byte, where breakpoints go.
 */
export function callFreeCode(layout: CodeLayout, module: WasmModule, ledger: Ledger): Ranges {
  const { starts, ends, wasm, owners, outermost } = layout;
  const newMarks = (body: Body): [Body, Marks] => [
    body,
    { start: body.start, bytes: new Uint8Array(body.end - body.start) },
  ];
  const byBody = new Map([...new Set(owners?.map(({ body }) => body)).add(outermost.body)].map(newMarks));
  const own = byBody.get(outermost.body) as Marks;
  const marksOf = (piece: number): Marks => (owners ? (byBody.get(owners[piece].body) as Marks) : own);
  for (let piece = 0; piece < wasm.length; piece++) {
    const { start, bytes } = marksOf(piece);
    if (wasm[piece] !== NO_INSTRUCTION) bytes[wasm[piece] - start] = MAPPED;
  }
  for (const [body, { bytes }] of byBody) ledger.tolerate(() => markCalls(module, body, bytes)) ?? bytes.fill(CALLS);

  const free: Ranges = [];
  for (let piece = 0, from = starts[0]; piece < wasm.length; piece++) {
    const { start, bytes } = marksOf(piece);
    const mayCall = wasm[piece] === NO_INSTRUCTION || bytes[wasm[piece] - start] === CALLS;
    const isLast = piece + 1 === wasm.length;
    if (!mayCall && !isLast && ends[piece] === starts[piece + 1]) continue;
    append(free, from, mayCall ? starts[piece] + 1 : ends[piece]);
    if (!isLast) from = starts[piece + 1];
  }
  return free;
}
