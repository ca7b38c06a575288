import type { ParsedMap } from '../src/map/parsed.js';
import type { Target } from '../src/map/registers.js';
import { REGISTERS } from '../src/map/registers.js';
import { byAddress } from '../src/map/verify.js';
import type { CallConvention, UnwoundCode } from '../writer/frames.js';

/** The number of the first register that ordinary processors and their debuggers may lack. */
const OPTIONAL_REGISTERS: Record<Target, number> = { i386: 9, x86_64: 33, aarch64: 96, riscv64: 64 };

export function callConvention(arch: Target): CallConvention {
  const { stackPointer, returnAddress, preserved, names } = REGISTERS[arch];
  const isScratch = (register: number): boolean =>
    register < OPTIONAL_REGISTERS[arch] && register !== returnAddress && !preserved.has(register);
  const scratch = names.flatMap((_, register) => (isScratch(register) ? [register] : []));
  const addressSize = arch === 'i386' ? 4 : 8;
  const pushed = arch === 'i386' || arch === 'x86_64' ? addressSize : 0;
  return { addressSize, stackPointer, returnAddress, pushed, scratch };
}

/** The functions and stubs that have `frame` rows, in address order. */
export function unwoundCode({ functions, stubs }: ParsedMap, bias: bigint = 0n): UnwoundCode[] {
  return [...functions, ...stubs]
    .filter(({ frame, size }) => frame.length > 0 && size > 0)
    .sort(byAddress)
    .map((code) => ({
      address: code.address + bias,
      size: code.size,
      rows: code.frame,
      clobbered: code.clobbered,
    }));
}
