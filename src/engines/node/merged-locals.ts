// Unoptimized code has a local for every temporary, and Liftoff's work at each branch grows with their number. So the
// temporaries that no debugger reads take turns in a few locals.
import { Cursor } from '../../read/cursor.js';
import { OP } from '../../read/wasm/instructions.js';
import type { Body, WasmModule } from '../../read/wasm/module.js';
import { instructionOffsets } from '../../read/wasm/scan.js';
import type { ValueType } from '../../read/wasm/types.js';

export interface MergedLocals {
  /** The new locals, parameters first. */
  types: ValueType[];
  /** By a local's original index, its new one. That is never the higher, so it fits in the same bytes. */
  indices: Int32Array;
}

/** Optimized code has far more bytes than this for each local, and nothing to merge. */
const BYTES_PER_LOCAL = 32;
const [UNUSED, LASTING] = [0, -1];

/** By opcode: 1 if a branch can arrive after the instruction. */
export const IS_JOIN = new Uint8Array(256);
for (const opcode of [OP.loop, OP.end, OP.else, OP.catch, OP.catchAll, OP.delegate]) IS_JOIN[opcode] = 1;

export const namesLocal = (opcode: number): boolean => opcode >= OP.localGet && opcode <= OP.localTee;

interface Uses {
  /** The local of each access, in the order of the code. */
  accesses: Int32Array;
  /** By local: `UNUSED`, `LASTING`, or the number of the one stretch between joins that sets it and then reads it. */
  stretches: Int32Array;
  /** By local, the position of its last access. */
  lasts: Int32Array;
}

/** Gives nothing if the code names a local that does not exist, which V8 is left to refuse. */
function findUses(module: WasmModule, body: Body, localCount: number): Uses | undefined {
  const { code } = module;
  const offsets = instructionOffsets(module, body);
  const cursor = new Cursor(code, 'code section', body.start, body.end);
  const accesses = new Int32Array(offsets.length);
  const [stretches, lasts] = [new Int32Array(localCount), new Int32Array(localCount)];
  let count = 0;
  for (let i = 0, stretch = 1; i < offsets.length; i++) {
    const opcode = code[offsets[i]];
    stretch += IS_JOIN[opcode];
    if (!namesLocal(opcode)) continue;
    cursor.pos = offsets[i] + 1;
    const local = cursor.uleb();
    if (local >= localCount) return undefined;
    if (stretches[local] === UNUSED && opcode !== OP.localGet) stretches[local] = stretch;
    else if (stretches[local] !== stretch) stretches[local] = LASTING;
    lasts[local] = count;
    accesses[count++] = local;
  }
  return { accesses: accesses.subarray(0, count), stretches, lasts };
}

/** By local, the one whose place it takes: itself, a lower one that is free by then, or -1 if it needs none. */
function chooseHosts({ accesses, stretches, lasts }: Uses, types: ValueType[]): Int32Array {
  const hosts = stretches.map((stretch, local) => (stretch === LASTING ? local : -1));
  const free = new Map([...new Set(types)].map((type): [ValueType, number[]] => [type, []]));
  for (let i = 0; i < accesses.length; i++) {
    const local = accesses[i];
    if (stretches[local] === LASTING) continue;
    const places = free.get(types[local]) as number[];
    if (hosts[local] < 0) hosts[local] = places[places.length - 1] < local ? (places.pop() as number) : local;
    if (lasts[local] === i) places.push(hosts[local]);
  }
  return hosts;
}

/** The parameters and the `kept` locals stay apart. Gives nothing where merging would not pay. */
export function mergeLocals(module: WasmModule, body: Body, kept: number[]): MergedLocals | undefined {
  const original = module.locals(body).types;
  const parameterCount = module.signature(body.index).params.length;
  const isDense = (original.length - parameterCount) * BYTES_PER_LOCAL >= body.end - body.start;
  // Our types do not say what a reference refers to, so its declaration could not be written again.
  const uses = isDense && !original.includes('ref', parameterCount) && findUses(module, body, original.length);
  if (!uses) return undefined;
  uses.stretches.fill(LASTING, 0, parameterCount);
  for (const local of kept) uses.stretches[local] = LASTING;
  const indices = chooseHosts(uses, original);
  const types: ValueType[] = [];
  for (let local = 0; local < indices.length; local++) {
    if (indices[local] === local) indices[local] = types.push(original[local]) - 1;
    else if (indices[local] >= 0) indices[local] = indices[indices[local]];
  }
  return { types, indices };
}
