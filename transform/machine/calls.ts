import { NO_INSTRUCTION } from '../../src/map/packed.js';
import { InstructionReader, OP } from '../../src/read/wasm/instructions.js';
import type { Body, WasmModule } from '../../src/read/wasm/module.js';
import { append, type Ranges } from '../ranges.js';
import type { Ledger } from '../report.js';
import type { Layout } from './layout.js';

const MAPPED = 1;
const CALLS = 2;
const CALLING: number[] = [OP.call, OP.callIndirect, OP.callRef, OP.memoryGrow, OP.throw, OP.rethrow, OP.throwRef];
const BULK_OPERATIONS = { first: 0xfc0008, last: 0xfc0011 };
const ATOMIC_WAITS = { first: 0xfe0000, last: 0xfe0002 };
const GC_PREFIX = 0xfb;

/** Whether compilers implement an instruction by a call, to the guest or to their runtime. */
function makesCall(opcode: number): boolean {
  if (opcode <= 0xff) return opcode <= OP.memoryGrow && CALLING.includes(opcode);
  const within = ({ first, last }: typeof BULK_OPERATIONS): boolean => opcode >= first && opcode <= last;
  return opcode >> 16 === GC_PREFIX || within(BULK_OPERATIONS) || within(ATOMIC_WAITS);
}

/** In a sparse map, a piece stands for every instruction up to the next mapped one. */
function markCalls(module: WasmModule, body: Body, marks: Uint8Array): true {
  const reader = new InstructionReader(module, body);
  let mapped = 0;
  while (reader.next()) {
    if (marks[reader.offset - body.start]) mapped = reader.offset - body.start;
    if (makesCall(reader.opcode)) marks[mapped] = CALLS;
  }
  return true;
}

/**
 * The code at which a function cannot be a suspended caller. Debuggers look a caller up one byte before its return
 * address, which is never the first byte of a piece; so a piece that may call keeps that byte, where breakpoints go.
 */
export function callFreeCode(layout: Layout, module: WasmModule, ledger: Ledger): Ranges {
  const { starts, ends, wasm } = layout;
  const marksByBody = new Map<Body, Uint8Array>();
  const marksOf = (body: Body): Uint8Array => {
    let marks = marksByBody.get(body);
    if (!marks) {
      marks = new Uint8Array(body.end - body.start);
      marksByBody.set(body, marks);
    }
    return marks;
  };
  const outermost = marksOf(layout.outermost.body);
  for (let piece = 0; piece < wasm.length; piece++) {
    const { body } = layout.ownerOf(piece);
    if (wasm[piece] !== NO_INSTRUCTION) (layout.owners ? marksOf(body) : outermost)[wasm[piece] - body.start] = MAPPED;
  }
  for (const [body, marks] of marksByBody) ledger.tolerate(() => markCalls(module, body, marks)) ?? marks.fill(CALLS);

  const free: Ranges = [];
  for (let piece = 0; piece < wasm.length; piece++) {
    const { body } = layout.ownerOf(piece);
    const marks = layout.owners ? marksOf(body) : outermost;
    const mayCall = wasm[piece] === NO_INSTRUCTION || marks[wasm[piece] - body.start] === CALLS;
    append(free, starts[piece], mayCall ? starts[piece] + 1 : ends[piece]);
  }
  return free;
}
