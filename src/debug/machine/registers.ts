// The imaginary processor's registers, as stock debuggers expect them. Only the PC, the stack pointer and results mean anything.
import type { Processor } from '../../engines/shared/machine/machine.js';

interface Register {
  name: string;
  size: number;
  type: string;
}

const named = (names: string, size: number, type: string = 'int'): Register[] =>
  names.split(' ').map((name) => ({ name, size, type }));
const series = (prefix: string, first: number, count: number): string =>
  Array.from({ length: count }, (_, at) => `${prefix}${first + at}`).join(' ');

/** "i386 Features" in GDB's manual. */
function coreRegisters(general: string, size: number, pc: string): Register[] {
  const isPointer = ({ name }: Register): boolean => /^.[sb]p$/.test(name);
  return [
    ...named(general, size).map((register) => (isPointer(register) ? { ...register, type: 'data_ptr' } : register)),
    ...named(pc, size, 'code_ptr'),
    ...named('eflags cs ss ds es fs gs', 4),
    ...named(series('st', 0, 8), 10, 'i387_ext'),
    ...named('fctrl fstat ftag fiseg fioff foseg fooff fop', 4),
  ];
}

const FEATURES = {
  i386: { core: coreRegisters('eax ecx edx ebx esp ebp esi edi', 4, 'eip') },
  x86_64: {
    core: coreRegisters(`rax rbx rcx rdx rsi rdi rbp rsp ${series('r', 8, 8)}`, 8, 'rip'),
    sse: [...named(series('xmm', 0, 16), 16, 'uint128'), ...named('mxcsr', 4)],
  },
};

export class RegisterSet {
  readonly all: Register[];
  readonly pc: number;
  readonly sp: number;

  constructor(readonly processor: Processor) {
    this.all = Object.values(FEATURES[processor.arch]).flat();
    [this.pc, this.sp] = ['ip', 'sp'].map((name) => this.numberOf(name));
  }

  /** A general register is named without its `e` or `r`. */
  numberOf(name: string): number {
    return this.all.findIndex((register) => register.name === name || register.name.slice(1) === name);
  }

  word(value: number): Buffer {
    return Buffer.from(BigUint64Array.of(BigInt(value)).buffer, 0, this.processor.wordSize);
  }

  get description(): Buffer {
    const { arch } = this.processor;
    const tag = ({ name, size, type }: Register): string =>
      `<reg name="${name}" bitsize="${8 * size}" type="${type}"/>`;
    const features = Object.entries(FEATURES[arch]).map(
      ([name, registers]) => `<feature name="org.gnu.gdb.i386.${name}">${registers.map(tag).join('')}</feature>`,
    );
    const architecture = `<architecture>${arch === 'i386' ? arch : 'i386:x86-64'}</architecture>`;
    return Buffer.from(`<?xml version="1.0"?><target>${architecture}<osabi>none</osabi>${features.join('')}</target>`);
  }
}

export const numberIn = (bytes: Buffer): number => Number(Buffer.concat([bytes], 8).readBigUInt64LE());

/** A `float` or a `double` in the x87's format, in which i386 returns both. */
export function extendedFloat(bytes: Buffer, type: 'f32' | 'f64'): Buffer {
  const value = type === 'f32' ? bytes.readFloatLE() : bytes.readDoubleLE();
  const [bits] = new BigUint64Array(Float64Array.of(value).buffer);
  const [biased, fraction] = [Number((bits >> 52n) & 0x7ffn), BigInt.asUintN(52, bits)];
  // It has an explicit leading one, and the range to give a subnormal number one too.
  const significand = biased === 0 ? fraction : fraction | (1n << 52n);
  const shift = 64 - significand.toString(2).length;
  const exponent =
    biased === 0x7ff ? 0x7fff : significand === 0n ? 0 : Math.max(biased, 1) - 1023 + 16383 - (shift - 11);
  const extended = Buffer.alloc(10);
  extended.writeBigUInt64LE(significand << BigInt(shift));
  extended.writeUInt16LE(exponent | (Number(bits >> 63n) << 15), 8);
  return extended;
}
