// V8 raises most traps by calling a stub that throws, which no debugger would notice. So we overwrite the call's
// opcode with an illegal one. A debugger stops at the signal; when it is passed on, our handler makes the call.
import { type Address, allocateCode, bind, peek, poke, symbolAddress } from '../../jit/native.js';
import { FAR_SLOT_SIZE, type JumpTables } from './jump-tables.js';
import { layout } from './layout.js';
import { machineCode } from './machine-code.js';
import type { CodeObject } from './v8.js';
import { callTarget, jumpTargets } from './x64.js';

export const TRAP_SITE_SIZE = 5;
const ILLEGAL = 0x06;
const OUT_OF_BOUNDS_STUB = 1;
const SIGILL = 4;
const SA_SIGINFO = 4;
const SIGACTION = { size: 152, flags: 136 };

const sigaction = bind('int sigaction(int, void *, void *)');

// Where there are protection keys, V8 puts one on its code, and a handler starts without the right to read it.
const handlerCode = (): Uint8Array => machineCode`
  49 89 d0                 ; r8 = context
  31 c0  0f a2             ; cpuid(0)
  83 f8 07  72 16          ; with no leaf 7 there are no keys
  b8 07 00 00 00  31 c9  0f a2
  f6 c1 10  74 08          ; nor unless it has OSPKE
  31 c0  31 c9  99         ; wrpkru(0): the kernel restores this, and rbx, when we return
  0f 01 ef
  4c 89 c2                 ; rdx = context
  48 8b 82 a8 00 00 00     ; rax = context.rip
  80 38 06  75 25          ; unless that is one of our sites, go to the last two lines
  48 63 70 01              ; rsi = the call's displacement
  48 83 c0 05              ; rax = its return address
  48 83 aa a0 00 00 00 08  ; push it on context.rsp
  48 8b 8a a0 00 00 00  48 89 01
  48 01 f0                 ; context.rip = rax + rsi
  48 89 82 a8 00 00 00  c3
  31 f6                    ; signal(SIGILL, SIG_DFL), so that the instruction now ends the process
  48 b8 ${symbolAddress('signal')}  ff e0`;

/** False when the application handles the signal itself. */
function installHandler(): boolean {
  const code = handlerCode();
  const action = Buffer.alloc(SIGACTION.size);
  sigaction(SIGILL, null, action);
  const current = action.readUIntLE(0, 6);
  if (current !== 0) return peek(current, code.length)?.equals(code) ?? false;
  action.writeUIntLE(allocateCode(code), 0, 6);
  action.writeUInt32LE(SA_SIGINFO, SIGACTION.flags);
  return sigaction(SIGILL, action, null) === 0;
}

export function stopAtTraps(sites: Address[]): void {
  if (sites.length > 0 && installHandler()) poke(sites, ILLEGAL);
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
    const target = address + (callTarget(code, native) ?? 0);
    const table = tables.find(({ runtime, end }) => runtime <= target && target < end);
    const stub = table ? (target - table.runtime) / FAR_SLOT_SIZE : Infinity;
    if (stub === OUT_OF_BOUNDS_STUB) {
      targets ??= jumpTargets(code);
      sites.set(native, targets.has(native));
    } else if (stub < (layout?.trapStubs ?? 0)) sites.set(native, true);
  }
  return sites;
}
