import { type Address, mappings, PAGE_SIZE, readBytes } from '../../jit/native.js';
import type { MapStub } from '../../map/types.js';
import { jumpTarget, NO_FRAME } from './x64.js';

/** What V8 puts at the start of each of a module's code spaces. */
export interface JumpTables {
  /** A jump to each function: every call goes through it. */
  functions: Address;
  /** A far jump to each of V8's runtime stubs. */
  runtime: Address;
  end: Address;
}

export const FAR_SLOT_SIZE = 16;
/** `jmp [rip + 2]` */
const FAR_JUMP = Buffer.from('ff2502000000', 'hex');

/** V8 does not announce them. They start the first page, below the functions, that opens with a jump to the first. */
function searchBelow(lowest: Address, floor: Address, firstFunction: Address): JumpTables | undefined {
  for (let page = lowest - (lowest % PAGE_SIZE); page >= floor; page -= PAGE_SIZE) {
    const target = jumpTarget(readBytes(page, FAR_SLOT_SIZE), 0);
    if (target === undefined) continue;
    const code = readBytes(page, lowest - page);
    const isFarJump = (at: number): boolean => at >= 0 && FAR_JUMP.equals(code.subarray(at, at + FAR_JUMP.length));
    if (page + target !== firstFunction && !isFarJump(target)) continue;
    let runtime = 0;
    while (runtime < code.length && !isFarJump(runtime)) runtime += FAR_SLOT_SIZE;
    let end = runtime;
    while (isFarJump(end)) end += FAR_SLOT_SIZE;
    if (end > runtime) return { functions: page, runtime: page + runtime, end: page + end };
  }
  return undefined;
}

/** `addresses` are those of a module's functions, ascending; `firstFunction` is that of its first body. */
export function findJumpTables(addresses: Address[], firstFunction: Address): JumpTables[] {
  return mappings().flatMap(({ start, end }) => {
    const lowest = addresses.find((address) => address >= start && address < end);
    return (lowest && searchBelow(lowest, start, firstFunction)) || [];
  });
}

export function jumpTableStubs({ functions, runtime, end }: JumpTables): MapStub[] {
  return [
    { name: 'V8 jump table', address: functions, size: runtime - functions, frame: [NO_FRAME], forwards: true },
    { name: 'V8 runtime stubs', address: runtime, size: end - runtime, frame: [NO_FRAME] },
  ];
}
