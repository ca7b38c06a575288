// Where each Wasm argument goes in the gate's block, by an engine's calling convention.
import { isPinned, type Part, type Signature } from '../../../transform/source/c-abi.js';
import { BLOCK } from '../../engines/shared/call-gate.js';
import type { CallRecord } from '../../engines/shared/call-record.js';
import type { ValueType } from '../../read/wasm/types.js';
import { Refusal } from './refusal.js';

/** A value in the block: its `parts`, or else the address of a copy. Each `at` is an offset, with 8 bytes of room. */
export type Placed = { size: number } & (
  | { parts: (Part & { at: number })[] }
  | { parts?: undefined; at: number; isPinned: boolean }
);

export interface BlockLayout {
  bytes: Buffer;
  contextAt: number;
  result: Placed;
  parameters: Placed[];
  /** Where the address of the variable arguments goes. */
  bufferAt?: number;
}

interface Convention {
  /** The first takes the instance. */
  integers: number[];
  floats: number[];
  floatResult: number;
}

const { rax, rbx, rcx, rdx, rsi, rdi, r8, r9 } = BLOCK;
const CONVENTIONS: Record<CallRecord['convention'], Convention> = {
  // V8's `src/wasm/wasm-linkage.h`.
  liftoff: { integers: [rsi, rax, rdx, rcx, rbx, r9], floats: [1, 2, 3, 4, 5, 6], floatResult: 1 },
  c: { integers: [rdi, rsi, rdx, rcx, r8, r9], floats: [0, 1, 2, 3, 4, 5, 6, 7], floatResult: 0 },
};

const isInteger = (type: ValueType): boolean => type[0] === 'i';

export function layOutBlock(signature: Signature, pointerSize: number, name: CallRecord['convention']): BlockLayout {
  const convention = CONVENTIONS[name];
  const [contextAt, ...integers] = convention.integers;
  const floats = convention.floats.map(BLOCK.xmm);
  let stackWords = 0;
  const place = (type: ValueType = pointerSize === 8 ? 'i64' : 'i32'): number => {
    const register = (isInteger(type) ? integers : floats).shift();
    if (register === undefined && type === 'v128') throw new Refusal('it takes more vectors than fit in registers');
    return register ?? BLOCK.stack + 8 * stackWords++;
  };
  const resultAt = ({ type }: Part): number =>
    isInteger(type) ? BLOCK.resultRax : BLOCK.resultXmm(convention.floatResult);
  const [result, ...parameters] = [signature.result, ...signature.parameters].map(
    ({ type, size, parts }, position): Placed => {
      if (!parts) return { size, at: place(), isPinned: type !== undefined && isPinned(type) };
      return {
        size,
        parts: parts.map((part) => ({ ...part, at: position === 0 ? resultAt(part) : place(part.type) })),
      };
    },
  );
  const bufferAt = signature.isVariadic ? place() : undefined;
  stackWords += stackWords % 2;
  const bytes = Buffer.alloc(BLOCK.stack + 8 * stackWords);
  bytes.writeUInt32LE(stackWords, BLOCK.stackWords);
  return { bytes, contextAt, result, parameters, bufferAt };
}
