import { ElfFile } from '../../native/elf.js';
import { asBuffer } from './bytes.js';

const RAISE = 'wasmtime_builtin_raise';
const X86 = { call: 0xe8, callSize: 5, int3: 0xcc, ud2: Buffer.of(0x0f, 0x0b) } as const;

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
