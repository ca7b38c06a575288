// The x86-64 registers, in the order and sizes of GDB's own description of GNU/Linux.
import { PTRACE, ptrace } from './system.js';

/** `struct user_regs_struct`, 8 bytes each. */
const GENERAL = (
  'r15 r14 r13 r12 rbp rbx r11 r10 r9 r8 rax rcx rdx rsi rdi orig_rax rip cs eflags rsp ss ' +
  'fs_base gs_base ds es fs gs'
).split(' ');
const FXSAVE = { size: 512, status: 2, tags: 4, x87: 32, sse: 160 };
/** As an instruction numbers them. */
const ENCODED = 'rax rcx rdx rbx rsp rbp rsi rdi r8 r9 r10 r11 r12 r13 r14 r15'.split(' ');
export const MOVABS = { prefix: 0x48, opcode: 0xb8, size: 10 };

export interface Register {
  file: 'general' | 'float';
  offset: number;
  /** In a packet. */
  size: number;
  /** In the kernel's structure. */
  storedSize: number;
}

const general = (names: string, size: number): Register[] =>
  names.split(' ').map((name) => ({ file: 'general', offset: GENERAL.indexOf(name) * 8, size, storedSize: size }));
const float = (offset: number, size: number, storedSize: number = size): Register => ({
  file: 'float',
  offset,
  size,
  storedSize,
});
const floats = (count: number, offset: number, size: number): Register[] =>
  Array.from({ length: count }, (_, i) => float(offset + 16 * i, size));

const WIDE = 'rax rbx rcx rdx rsi rdi rbp rsp r8 r9 r10 r11 r12 r13 r14 r15 rip';
const NARROW = 'eflags cs ss ds es fs gs';
const X87_STATE = 'fctrl fstat ftag fiseg fioff foseg fooff fop';
const LINUX = 'orig_rax fs_base gs_base';
const numbered = (name: string, count: number): string => Array.from({ length: count }, (_, i) => name + i).join(' ');
/** Of `REGISTERS`, in order. */
export const REGISTER_NAMES = [WIDE, NARROW, numbered('st', 8), X87_STATE, numbered('xmm', 16), 'mxcsr', LINUX]
  .join(' ')
  .split(' ');

const TAGS = float(FXSAVE.tags, 4, 1);
export const REGISTERS: Register[] = [
  ...general(WIDE, 8),
  ...general(NARROW, 4),
  ...floats(8, FXSAVE.x87, 10),
  ...[float(0, 4, 2), float(2, 4, 2), TAGS, float(12, 4), float(8, 4), float(20, 4), float(16, 4), float(6, 4, 2)],
  ...floats(16, FXSAVE.sse, 16),
  float(24, 4),
  ...general(LINUX, 8),
];
/** From rax to rip. With these in a stop reply, neither GDB nor a condition has to ask for more. */
const EXPEDITED = REGISTERS.slice(0, 17);

/** FXSAVE keeps one bit for each x87 register, "in use"; GDB expects two, with 3 for "empty". */
function widenTags(bits: number): number {
  let tags = 0;
  for (let i = 0; i < 8; i++) if (!(bits & (1 << i))) tags |= 3 << (2 * i);
  return tags;
}

function narrowTags(tags: number): number {
  let bits = 0;
  for (let i = 0; i < 8; i++) if (((tags >> (2 * i)) & 3) !== 3) bits |= 1 << i;
  return bits;
}

/** A copy of a stopped thread's registers. Changes reach the thread with `store`. */
export class Registers {
  private readonly general = Buffer.allocUnsafe(GENERAL.length * 8).fill(0);
  private loadedFloat?: Buffer;

  constructor(private readonly tid: number) {
    ptrace(PTRACE.getRegs, tid, 0, this.general);
  }

  get(name: string): number {
    return Number(this.general.readBigInt64LE(GENERAL.indexOf(name) * 8));
  }

  set(values: Record<string, number>): this {
    for (const [name, value] of Object.entries(values)) {
      this.general.writeBigInt64LE(BigInt(value), GENERAL.indexOf(name) * 8);
    }
    return this;
  }

  /**
   * Acts out `code` if it is `movabs`, which saves a trap. Each line of the Node engine starts with one, as its marker.
   */
  runConstantLoad(code: Buffer): boolean {
    if (code.length < MOVABS.size || (code[0] & ~1) !== MOVABS.prefix || (code[1] & ~7) !== MOVABS.opcode) return false;
    code.copy(this.general, GENERAL.indexOf(ENCODED[((code[0] & 1) << 3) | (code[1] & 7)]) * 8, 2, MOVABS.size);
    return this.set({ rip: this.get('rip') + MOVABS.size }).store();
  }

  store(): boolean {
    const floatStored = !this.loadedFloat || ptrace(PTRACE.setFpRegs, this.tid, 0, this.loadedFloat);
    return ptrace(PTRACE.setRegs, this.tid, 0, this.general) && floatStored;
  }

  /** The body of a `g` reply. */
  allHex(): string {
    return REGISTERS.map((register) => this.hex(register)).join('');
  }

  expedited(): string {
    const hex = this.general.toString('hex');
    return EXPEDITED.map(
      ({ offset }, number) => `${number.toString(16)}:${hex.slice(2 * offset, 2 * offset + 16)};`,
    ).join('');
  }

  /** Sets registers from a packet's hex digits, starting at GDB's register `first`. */
  setHex(first: number, hex: string): this {
    let bytes = Buffer.from(hex, 'hex');
    for (const register of REGISTERS.slice(first)) {
      if (bytes.length < register.size) break;
      if (register === TAGS) bytes[0] = narrowTags(bytes.readUInt16LE());
      bytes.copy(this.stored(register));
      bytes = bytes.subarray(register.size);
    }
    return this;
  }

  private hex(register: Register): string {
    const bytes = Buffer.alloc(register.size);
    this.stored(register).copy(bytes);
    if (register === TAGS) bytes.writeUInt16LE(widenTags(bytes[0]));
    return bytes.toString('hex');
  }

  private stored({ file, offset, storedSize }: Register): Buffer {
    if (file === 'float' && !this.loadedFloat) {
      this.loadedFloat = Buffer.alloc(FXSAVE.size);
      ptrace(PTRACE.getFpRegs, this.tid, 0, this.loadedFloat);
    }
    return (file === 'general' ? this.general : (this.loadedFloat as Buffer)).subarray(offset, offset + storedSize);
  }
}
