// What LLDB asks of a server that GDB knows by itself ("GDB Remote Protocol Extensions" in LLDB's manual).
import { REGISTER_NAMES, REGISTERS } from '../ptrace/registers.js';
import { mappings } from '../ptrace/reservations.js';
import { FAILED, toHex } from '../relay/packets.js';

export const MACHINE = `triple:${toHex('x86_64-pc-linux-gnu')};ostype:linux;endian:little;ptrsize:8;`;

/** LLDB adds DWARF's numbers, and the registers that are parts of these. */
export function registerInfo(number: number): string {
  if (number >= REGISTERS.length) return FAILED;
  const { size, file } = REGISTERS[number];
  const offset = REGISTERS.slice(0, number).reduce((sum, register) => sum + register.size, 0);
  const kind = size > 8 ? 'encoding:vector;format:vector-uint8' : 'encoding:uint;format:hex';
  const set = file === 'general' ? 'General Purpose Registers' : 'Floating Point Registers';
  return `name:${REGISTER_NAMES[number]};bitsize:${8 * size};offset:${offset};${kind};set:${set};`;
}

/** The mapping that holds an address, or the gap from there to the next. */
export function regionInfo(pid: number, address: number): string {
  const next = mappings(pid).find(({ end }) => end > address);
  const range = (start: number, end: bigint): string =>
    `start:${BigInt(start).toString(16)};size:${(end - BigInt(start)).toString(16)};`;
  if (!next || next.start > address) return range(address, next ? BigInt(next.start) : 2n ** 64n - 1n);
  return `${range(next.start, BigInt(next.end))}permissions:${next.access.replaceAll('-', '')};name:${toHex(next.name)};`;
}
