import type { Architecture } from './types.js';

/** With the imaginary machine of the portable engine, which no map from outside may name. */
export type Target = Architecture | 'i386';

/** An architecture's registers, by the DWARF numbers of its ELF ABI. */
export interface RegisterFile {
  /** Indexed by DWARF number; sparse. */
  names: readonly string[];
  numbers: ReadonlyMap<string, number>;
  stackPointer: number;
  returnAddress: number;
  /** Registers that a callee preserves, at least in their low 8 bytes. */
  preserved: ReadonlySet<number>;
}

function series(prefix: string, first: number, last: number): string[] {
  return Array.from({ length: last - first + 1 }, (_, i) => `${prefix}${first + i}`);
}

interface Description {
  /** Runs of names, keyed by the DWARF number of the first. */
  runs: Record<number, string[]>;
  aliases?: Record<string, string>;
  stackPointer: string;
  returnAddress: string;
  preserved: string[];
}

function describe(description: Description): RegisterFile {
  const names: string[] = [];
  const numbers = new Map<string, number>();
  for (const [first, run] of Object.entries(description.runs)) {
    run.forEach((name, i) => {
      names[Number(first) + i] = name;
      numbers.set(name, Number(first) + i);
    });
  }
  const numberOf = (name: string): number => names.indexOf(name);
  for (const [alias, name] of Object.entries(description.aliases ?? {})) numbers.set(alias, numberOf(name));
  return {
    names,
    numbers,
    stackPointer: numberOf(description.stackPointer),
    returnAddress: numberOf(description.returnAddress),
    preserved: new Set([description.stackPointer, ...description.preserved].map(numberOf)),
  };
}

function riscvNames(prefix: string): string[] {
  return [`${prefix}s0`, `${prefix}s1`, ...series(`${prefix}a`, 0, 7), ...series(`${prefix}s`, 2, 11)];
}

export const REGISTERS: Readonly<Record<Target, RegisterFile>> = {
  i386: describe({
    runs: { 0: ['eax', 'ecx', 'edx', 'ebx', 'esp', 'ebp', 'esi', 'edi', 'eip'] },
    stackPointer: 'esp',
    returnAddress: 'eip',
    preserved: ['ebx', 'ebp', 'esi', 'edi'],
  }),
  x86_64: describe({
    runs: {
      0: ['rax', 'rdx', 'rcx', 'rbx', 'rsi', 'rdi', 'rbp', 'rsp', ...series('r', 8, 15), 'rip'],
      17: series('xmm', 0, 15),
      67: series('xmm', 16, 31),
    },
    stackPointer: 'rsp',
    returnAddress: 'rip',
    preserved: ['rbx', 'rbp', ...series('r', 12, 15)],
  }),
  aarch64: describe({
    runs: { 0: [...series('x', 0, 30), 'sp'], 64: series('v', 0, 31) },
    aliases: { fp: 'x29', lr: 'x30' },
    stackPointer: 'sp',
    returnAddress: 'x30',
    preserved: [...series('x', 19, 29), ...series('v', 8, 15)],
  }),
  riscv64: describe({
    runs: {
      0: ['zero', 'ra', 'sp', 'gp', 'tp', ...series('t', 0, 2), ...riscvNames(''), ...series('t', 3, 6)],
      32: [...series('ft', 0, 7), ...riscvNames('f'), ...series('ft', 8, 11)],
      96: series('v', 0, 31),
    },
    aliases: { fp: 's0' },
    stackPointer: 'sp',
    returnAddress: 'ra',
    preserved: ['zero', 'gp', 'tp', ...series('s', 0, 11), ...series('fs', 0, 11)],
  }),
};
