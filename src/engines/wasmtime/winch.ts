/** Winch writes no table of its frames. It gives each local one slot, by a rule that needs only the signature. */

import { NO_INSTRUCTION } from '../../map/packed.js';
import type { Architecture, MapValueRange } from '../../map/types.js';
import type { NativeOffset } from '../../read/offsets.js';
import { VALUE_SIZE, type ValueType } from '../../read/wasm/types.js';
import { type CompiledFunction, frameSlot, type ValueSource } from './function.js';

const POINTER = 8;
const FLOAT_REGISTERS = 8;
/** Past the saved frame pointer and the return address. */
const FIRST_STACK_PARAMETER = 16;
const SAVES_SHADOW_STACK_POINTER_SINCE = 32;

interface Abi {
  integerRegisters: number;
  /** The bytes between the frame pointer and the first slot. */
  reserved: number;
}

const nextSlot = (used: number, size: number): number => Math.ceil(used / size) * size + size;

/**
 * Each parameter's offset from the frame pointer, and the bytes of the frame that they take. The first two slots hold
 * the callee's and the caller's context.
 */
function placeParameters(params: ValueType[], resultCount: number, abi: Abi) {
  const resultPointers = Number(resultCount > 1);
  const free = { integer: abi.integerRegisters - 2 - resultPointers, float: FLOAT_REGISTERS };
  let used = 2 * POINTER;
  let onStack: number | undefined = FIRST_STACK_PARAMETER;
  const offsets = params.map((type) => {
    if (free[type === 'i32' || type === 'i64' ? 'integer' : 'float']-- > 0) {
      used = nextSlot(used, VALUE_SIZE[type]);
      return -abi.reserved - used;
    }
    // Versions disagree on how a vector is aligned on the stack.
    if (type === 'v128' || onStack === undefined) onStack = undefined;
    else onStack += POINTER;
    return onStack && onStack - POINTER;
  });
  return { offsets, used };
}

/** The size of a reference's slot depends on its kind and on the version, so what lies behind one is not placed. */
function localOffsets({ module, body, localTypes }: CompiledFunction, abi: Abi): (number | undefined)[] {
  const { params, results } = module.signature(body.index);
  const firstReference = localTypes.indexOf('ref');
  const known = firstReference < 0 ? localTypes : localTypes.slice(0, firstReference);
  const { offsets, used } = placeParameters(known.slice(0, params.length), results.length, abi);
  let declared = 0;
  for (const type of known.slice(params.length)) {
    declared = nextSlot(declared, VALUE_SIZE[type]);
    offsets.push(-abi.reserved - used - declared);
  }
  return offsets;
}

/** The trap for a stack overflow, where there is no frame yet, is the first code after the body that has no owner. */
function framedCode({ starts, owners, entryEnd, routine }: CompiledFunction): [NativeOffset, NativeOffset][] {
  const lastInstruction = owners.reduce((a, b) => Math.max(a, b));
  const overflow = owners.indexOf(NO_INSTRUCTION, owners.indexOf(lastInstruction));
  const [from, to] = overflow < 0 ? [routine.size, routine.size] : [starts[overflow], starts[overflow + 1]];
  const ranges: [NativeOffset, NativeOffset][] = [
    [entryEnd, from],
    [to, routine.size],
  ];
  return ranges.filter(([start, end]) => start < end);
}

export function winchSlots(arch: Architecture, version: number): ValueSource {
  const abi =
    arch === 'x86_64'
      ? { integerRegisters: 6, reserved: 0 }
      : { integerRegisters: 8, reserved: version >= SAVES_SHADOW_STACK_POINTER_SINCE ? 16 : 0 };
  return (compiled) => {
    const slots = [-abi.reserved - POINTER, ...localOffsets(compiled, abi)];
    return framedCode(compiled).flatMap(([from, to]) =>
      slots.flatMap((offset, slot): MapValueRange[] => {
        if (offset === undefined) return [];
        const at = frameSlot(offset);
        return [slot === 0 ? { context: true, from, to, at } : { local: slot - 1, from, to, at }];
      }),
    );
  };
}
