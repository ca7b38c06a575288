import { ByteWriter } from '../../../../writer/bytes.js';
import { Cursor } from '../../../read/cursor.js';
import { OP } from '../../../read/wasm/instructions.js';
import type { Body } from '../../../read/wasm/module.js';
import type { ValueType } from '../../../read/wasm/types.js';
import { EMPTY_BLOCK, FROM_BITS, TO_BITS, TYPE_CODE } from '../../../wasm/assemble.js';
import type { Additions } from './additions.js';
import type { Frames } from './frames.js';
import type { Registers } from './registers.js';

/** A function's rewritten instructions, and what they rely on. */
export interface Inside {
  body: Body;
  instructions: Uint8Array;
  /** The function's own, then the added ones. */
  locals: ValueType[];
  registers: Registers;
  registerCount: number;
  /** The local that is to hold the end of this call's record. */
  recordEnd: number | undefined;
  hasLines: boolean;
}

/** Where a function has so many registers for so little code, or so many at all, it calls the shared routines. */
const INLINE = { free: 2, bytesForEachMore: 40, most: 8 };

const KEEP_VECTOR = `local.tee $vector i64x2.extract_lane 0 global.set $result
  local.get $vector i64x2.extract_lane 1 global.set $resultHigh`;

function openBlock(out: ByteWriter, { module }: Additions, { index }: Body): void {
  const { params, results } = module.signature(index);
  const simple = results.length === 0 ? EMPTY_BLOCK : results.length === 1 && TYPE_CODE[results[0]];
  if (simple) {
    out.u8(OP.block).u8(simple);
    return;
  }
  // Only the function's own type is sure to have these results.
  for (let local = 0; local < params.length; local++) out.u8(OP.localGet).uleb(local);
  out.u8(OP.block).sleb(module.functionTypes[index]);
  out.bytes(params.map(() => OP.drop));
}

/** The whole body: the locals, the entry, a block of the instructions, and the exit. */
export function framedBody(added: Additions, frames: Frames, inside: Inside): Uint8Array {
  const { body, registers, registerCount, recordEnd } = inside;
  const { module } = added;
  const { params, results } = module.signature(body.index);
  const { types, firstInstruction } = module.locals(body);
  const number = body.index - module.importCounts.function + 1;
  const room = Math.min(INLINE.most, INLINE.free + (body.end - body.start) / INLINE.bytesForEachMore);
  const frame = registerCount <= room ? frames.inline(registerCount, number) : frames.shared(registerCount, number);
  const returnsVector = results.join() === 'v128';
  const named = returnsVector ? [...frame.locals, ['vector', 'v128']] : frame.locals;
  const names = [...inside.locals.map(() => ''), ...named.map(([name]) => name)];

  const addedLocals = [...inside.locals.slice(types.length), ...named.map(([, type]) => type)];
  const original = new Cursor(module.code, 'code section', body.start, firstInstruction);
  const out = new ByteWriter(inside.instructions.length + 512).uleb(original.uleb() + addedLocals.length);
  out.copy(original.bytes, original.pos, original.end);
  for (const type of addedLocals) out.u8(1).u8(TYPE_CODE[type]);

  added.assemble(
    out,
    `${frame.entry} ${recordEnd === undefined ? '' : `global.get $top local.set ${recordEnd}`}`,
    names,
  );
  for (const [local, register] of registers.ofLocal)
    if (local < params.length) registers.store(out.u8(OP.localGet).uleb(local), local, register);
  added.assemble(out, 'global.get $armed if call $check end');

  // A function whose result may go through memory leaves the address, as on i386.
  const leavesAddress = results.length === 0 && params[0] === 'i32' && inside.hasLines;
  if (leavesAddress) out.u8(OP.localGet).u8(0);
  openBlock(out, added, body);
  out.bytes(inside.instructions);
  if (returnsVector) return added.assemble(out, `${KEEP_VECTOR} ${frame.exit} local.get $vector end`, names).view();
  const kept = leavesAddress ? 'i32' : results.length === 1 && results[0] in TO_BITS && results[0];
  const before = kept ? `${TO_BITS[kept]} global.set $result` : '';
  const after = kept && !leavesAddress ? `global.get $result ${FROM_BITS[kept]}` : '';
  return added.assemble(out, `${before} ${frame.exit} ${after} end`, names).view();
}
