import { fileURLToPath } from 'node:url';
import { ElfFile } from '../../native/elf.js';
import { asBuffer } from './bytes.js';

const RAISE = 'wasmtime_builtin_raise';
const SET_TRAP = 'wasmtime_builtin_trap';
const X86 = { call: 0xe8, callSize: 5, int3: 0xcc, ud2: Buffer.of(0x0f, 0x0b) } as const;
/** `mov esi, CODE` or `xor esi, esi`; at most a move to `rdi`; a call; a move to `rdi`; our `int3`. In hex. */
const MOVE = '(?:4[89cd]89[c-f][7f]|488b7c24..|488bbc24.{8}|488b3c24)?';
const BEFORE_RAISE = new RegExp(`(?:be(..)000000|3[13]f6)${MOVE}e8(.{8})(${MOVE}cc)$`);
const LONGEST_SEQUENCE = 32;

/**
 * Under `-D guest-debug` a trap is a call into the runtime, which no debugger notices. This turns each
 * `call raise; ud2` of an x86-64 artifact into `int3; call raise; int3`, in place. The debugger then stops on the
 * faulting line, and continuing reports the trap as usual.
 */
export function stopAtTraps(artifact: Uint8Array): void {
  const elf = new ElfFile(artifact);
  const raise = elf.symbols.find(({ name }) => name === RAISE);
  if (!raise || elf.arch !== 'x86_64') return;
  const { data } = elf.sections[raise.section];
  const text = asBuffer(data);
  for (let end = text.indexOf(X86.ud2, X86.callSize); end >= 0; end = text.indexOf(X86.ud2, end + 1)) {
    const call = end - X86.callSize;
    if (text[call] !== X86.call || end + text.readInt32LE(call + 1) !== raise.value) continue;
    text.set([X86.int3, X86.call], call);
    text.writeInt32LE(raise.value - end - 1, call + 2);
    text[end + 1] = X86.int3;
  }
}

/** The trap code that was handed to the runtime just before `offset`, if that follows an `int3` of `stopAtTraps`. */
export function raisedCode(elf: ElfFile, offset: number): number | undefined {
  const setTrap = elf.symbols.find(({ name }) => name === SET_TRAP);
  if (!setTrap) return undefined;
  const before = asBuffer(elf.sections[setTrap.section].data).toString('hex', offset - LONGEST_SEQUENCE, offset);
  const [, code = '0', displacement, rest] = BEFORE_RAISE.exec(before) ?? [];
  const target = displacement && offset - rest.length / 2 + Buffer.from(displacement, 'hex').readInt32LE();
  return target === setTrap.value ? Number.parseInt(code, 16) : undefined;
}

/** Tells each debugger's script how to run `trap-reader.ts`. In hex, no path needs quoting. */
export function trapCommands(modulePath: string, artifactPath: string): { gdb: string; lldb: string } {
  const reader = fileURLToPath(new URL('trap-reader.js', import.meta.url));
  const command = Buffer.from(JSON.stringify([process.execPath, reader, modulePath, artifactPath])).toString('hex');
  return {
    gdb: `python gdb.set_convenience_variable("_redwarf_trap_reader", "${command}")`,
    lldb: `script redwarf_lldb.traps.reader = "${command}"`,
  };
}
