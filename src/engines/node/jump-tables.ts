import { type Address, mappings, PAGE_SIZE, readBytes } from '../../jit/native.js';
import type { MapStub } from '../../map/types.js';
import { lowerBound } from '../../read/search.js';
import { FAR_SLOT, isFarJump, jumpTarget, NO_FRAME } from './processor.js';
import { trapStubs } from './traps.js';

/** What V8 puts at the start of each of a module's code spaces. */
export interface JumpTables {
  /** A jump to each function: every call goes through it. */
  functions: Address;
  /** A far jump to each of V8's runtime stubs. */
  runtime: Address;
  end: Address;
}

/** V8 does not announce them. They start the first page, below the functions, that opens with a jump to the first. */
function searchBelow(lowest: Address, floor: Address, firstFunction: Address): JumpTables | undefined {
  for (let page = lowest - (lowest % PAGE_SIZE); page >= floor; page -= PAGE_SIZE) {
    const target = jumpTarget(readBytes(page, FAR_SLOT.size), 0);
    if (target === undefined) continue;
    const code = readBytes(page, lowest - page);
    if (page + target !== firstFunction && !isFarJump(code, target)) continue;
    let runtime = 0;
    while (runtime < code.length && !isFarJump(code, runtime)) runtime += FAR_SLOT.size;
    let end = runtime;
    while (isFarJump(code, end)) end += FAR_SLOT.size;
    if (end > runtime) return { functions: page, runtime: page + runtime, end: page + end };
  }
  return undefined;
}

/** `addresses` are those of a module's functions, ascending; `firstFunction` is that of its first body. */
export function findJumpTables(addresses: Address[], firstFunction: Address): JumpTables[] {
  return mappings().flatMap(({ start, end }) => {
    const lowest = addresses[lowerBound(addresses, start)];
    return (lowest < end && searchBelow(lowest, start, firstFunction)) || [];
  });
}

export function jumpTableStubs(tables: JumpTables): MapStub[] {
  const { functions, runtime, end } = tables;
  const traps = trapStubs(tables);
  const others = runtime + traps.length * FAR_SLOT.size;
  return [
    { name: 'V8 jump table', address: functions, size: runtime - functions, frame: [NO_FRAME], forwards: true },
    ...traps,
    { name: 'V8 runtime stubs', address: others, size: end - others, frame: [NO_FRAME] },
  ];
}
