// V8 raises most traps by calling a stub that throws, which no debugger would notice. docs/traps.md has the two ways
// in which we make it stop.
import { closeSync, openSync, writeSync } from 'node:fs';
import { withInterface } from '../../jit/interface.js';
import { type Address, allocateCode, bind, readBytes, readWord, symbolAddress } from '../../jit/native.js';
import type { MapStub } from '../../map/types.js';
import { TRAP } from '../trap-kinds.js';
import { isOwnProcess } from './flags.js';
import type { JumpTables } from './jump-tables.js';
import { layout } from './layout.js';
import {
  callTarget,
  FAR_SLOT,
  ILLEGAL_OPCODE,
  jumpTargets,
  NEAR_SIZE,
  NO_FRAME,
  routine,
  trapStub,
} from './processor.js';
import type { CodeObject } from './v8.js';

const SIGILL = 4;
const SA_SIGINFO = 4;
const SIGACTION = { size: 152, flags: 136 };

const sigaction = bind('int sigaction(int, void *, void *)');

/** What each of the first runtime stubs throws. */
const KINDS = [
  ...[TRAP.unreachable, TRAP.memory, TRAP.unaligned, TRAP.divisionByZero, TRAP.overflow, TRAP.divisionByZero],
  TRAP.conversion,
  // Even where null has a stub of its own, Liftoff mostly compares signatures alone.
  ...(layout?.trapStubs === 19 ? [TRAP.nullCall] : []),
  TRAP.nullOrMismatchedCall,
  ...[TRAP.segment, TRAP.segment, TRAP.table, TRAP.nullReference, TRAP.nullReference, TRAP.cast, TRAP.array],
];

/** Their names are how debuggers, and their scripts, learn a trap's kind. */
export function trapStubs({ runtime }: JumpTables): MapStub[] {
  return Array.from({ length: layout?.trapStubs ?? 0 }, (_, index) => ({
    name: `wasm trap: ${KINDS[index] ?? TRAP.other}`,
    address: runtime + index * FAR_SLOT.size,
    size: FAR_SLOT.size,
    frame: [NO_FRAME],
  }));
}

/** Writes as a debugger would, whatever the pages' protection. */
export function patch(addresses: Iterable<Address>, bytesAt: (address: Address) => Uint8Array): void {
  const fd = openSync('/proc/self/mem', 'r+');
  try {
    for (const address of addresses) writeSync(fd, bytesAt(address), 0, undefined, address);
  } finally {
    closeSync(fd);
  }
}

/** The new stub for each builtin. Code can outlive this thread, so the routines behind them are never freed. */
const replacements = new Map<Address, Uint8Array>();

function stubFor(builtin: Address): Uint8Array {
  let stub = replacements.get(builtin);
  if (!stub) {
    const notify = withInterface((jit) => jit.notify);
    stub = trapStub(allocateCode(routine('stopIfDebugged', builtin, notify)));
    replacements.set(builtin, stub);
  }
  return stub;
}

/** For someone else's process: it needs no signal handler, and raises no signal unless a debugger is attached. */
function stopInStubs(sites: Address[]): void {
  const slots = new Set(sites.map((site) => site + (callTarget(readBytes(site, NEAR_SIZE), 0) as number)));
  patch(slots, (slot) => stubFor(readWord(slot + FAR_SLOT.target)));
}

/** For a process of our own: the debugger stops in the guest's frame. When it passes the signal on, we make the call. */
function stopAtSites(sites: Address[]): void {
  const action = Buffer.alloc(SIGACTION.size);
  action.writeUIntLE(allocateCode(routine('resumeCall', symbolAddress('signal'))), 0, 6);
  action.writeUInt32LE(SA_SIGINFO, SIGACTION.flags);
  const opcode = Uint8Array.of(ILLEGAL_OPCODE);
  if (sigaction(SIGILL, action, null) === 0) patch(sites, () => opcode);
}

export const stopAtTraps = (sites: Address[]): void => (isOwnProcess ? stopAtSites : stopInStubs)(sites);

/** The position of the stub that throws a trap, or -1 if another thing is there. */
function trapStubAt(target: Address, tables: JumpTables[]): number {
  const size = (layout?.trapStubs ?? KINDS.length) * FAR_SLOT.size;
  for (const { runtime } of tables)
    if (runtime <= target && target < runtime + size) return (target - runtime) / FAR_SLOT.size;
  return -1;
}

/**
 * The native offsets of a function's calls to trap stubs, each with whether a jump leads there. The others are
 * reached from V8's handler of SIGSEGV, at which the debugger has stopped already.
 */
export function findTrapSites(
  { address, positions }: CodeObject,
  code: Buffer,
  tables: JumpTables[],
): Map<number, boolean> {
  const sites = new Map<number, boolean>();
  let targets: Set<number> | undefined;
  for (let i = 0; i < positions.length; i += 2) {
    const native = positions[i];
    const target = callTarget(code, native);
    const stub = target === undefined ? -1 : trapStubAt(address + target, tables);
    if (stub < 0) continue;
    if (KINDS[stub] === TRAP.memory) {
      targets ??= jumpTargets(code, native);
      sites.set(native, targets.has(native));
    } else if (layout) sites.set(native, true);
  }
  return sites;
}
