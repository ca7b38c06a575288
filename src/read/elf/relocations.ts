// The relocations that debug sections and unwind tables have, from each processor's supplement to the System V ABI.
import type { Processor } from './constants.js';

export interface Formula {
  /** The least number of bytes that it changes. */
  size: number;
  /** `value` is the symbol's address plus the addend. The section is taken to be at address 0. */
  apply(bytes: Uint8Array, site: number, value: number): void;
}

export const R_RISCV = {
  call: 18,
  callPlt: 19,
  add32: 35,
  add64: 36,
  sub32: 39,
  sub64: 40,
  align: 43,
  relax: 51,
} as const;

/** What makes the loader store a symbol's address in the global offset table. */
export const GLOBAL_DATA: Record<Processor, number> = { x86_64: 6, aarch64: 1025, riscv64: 2 };

type Combine = (old: number, value: number, site: number) => number;
const set: Combine = (_, value) => value;
const add: Combine = (old, value) => old + value;
const subtract: Combine = (old, value) => old - value;
const relative: Combine = (_, value, site) => value - site;

/** A number in the low `bits` of each of `sizeAt` bytes, which wraps around. */
function field(
  size: number,
  bits: number,
  combine: Combine,
  sizeAt?: (bytes: Uint8Array, site: number) => number,
): Formula {
  const radix = 2 ** bits;
  const apply = (bytes: Uint8Array, site: number, value: number): void => {
    const end = site + (sizeAt?.(bytes, site) ?? size);
    let old = 0;
    for (let at = end - 1; at >= site; at--) old = old * radix + (bytes[at] % radix);
    for (let at = site, rest = combine(old, value, site); at < end; at++, rest = Math.floor(rest / radix))
      bytes[at] = (bytes[at] & -radix) | (rest & (radix - 1));
  };
  return { size, apply };
}

const word = (size: number, combine: Combine): Formula => field(size, 8, combine);

/** `SET_ULEB128` and `SUB_ULEB128` come as a pair, and keep the number's length. */
const uleb = (combine: Combine): Formula =>
  field(1, 7, combine, (bytes, site) => bytes.subarray(site, site + 10).findIndex((byte) => byte < 0x80) + 1);

const NONE = word(0, set);

/** By relocation type. An offset among the thread-local variables is stored as an address is. */
export const FORMULAS: Record<Processor, Record<number, Formula | undefined>> = {
  x86_64: {
    ...{ 0: NONE, 1: word(8, set), 2: word(4, relative), 10: word(4, set), 11: word(4, set) },
    ...{ 17: word(8, set), 21: word(4, set), 24: word(8, relative) },
  },
  aarch64: {
    0: NONE,
    257: word(8, set),
    258: word(4, set),
    260: word(8, relative),
    261: word(4, relative),
    1028: word(8, set),
  },
  riscv64: {
    ...{ 0: NONE, 1: word(4, set), 2: word(8, set), 8: word(4, set), 9: word(8, set), 57: word(4, relative) },
    ...{ 33: word(1, add), 34: word(2, add), [R_RISCV.add32]: word(4, add), [R_RISCV.add64]: word(8, add) },
    ...{
      37: word(1, subtract),
      38: word(2, subtract),
      [R_RISCV.sub32]: word(4, subtract),
      [R_RISCV.sub64]: word(8, subtract),
    },
    ...{ 52: field(1, 6, subtract), 53: field(1, 6, set), 54: word(1, set), 55: word(2, set), 56: word(4, set) },
    ...{ 60: uleb(set), 61: uleb(subtract) },
  },
};
