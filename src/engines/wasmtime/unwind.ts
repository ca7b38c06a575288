import { REGISTERS } from '../../map/registers.js';
import type { Architecture, MapFrameRow } from '../../map/types.js';
import type { ElfFile, ElfSection } from '../../native/elf.js';
import { type FrameRow, readFrames } from '../../read/dwarf/frames.js';
import type { NativeOffset } from '../../read/offsets.js';
import { asBuffer } from './bytes.js';
import type { Routine } from './symbols.js';

/** Every routine keeps a frame pointer, this far below its CFA. */
export const FRAME_POINTER_TO_CFA = 16;

const ADDRESS_AND_SIZE = 16;

const row = (from: number, register: string, offset: number, saved?: MapFrameRow['saved']): MapFrameRow => ({
  from,
  cfa: { register, offset },
  saved,
});

/** `[from, to)`: the last instructions of an exit, which run after the frame pointer is the caller's again. */
export type Exit = [from: NativeOffset, to: NativeOffset];

interface Convention {
  framePointer: string;
  /** The rows of the prologue that all routines share. */
  prologue: MapFrameRow[];
  /** The instruction that restores the frame pointer. */
  restore: Buffer;
  /** Given where `restore` was found, the end of the exit; nothing if the bytes only look like it. */
  exitEnd(code: Buffer, at: NativeOffset): NativeOffset | undefined;
  /** The rows of an exit, given the row of the routine's body. */
  leaving(from: NativeOffset, body: MapFrameRow): MapFrameRow[];
}

const RISCV_SAVES = { ra: -8, s0: -16 };
const X86 = { movRspRbp: 0xec8948, addRsp: [0xc48148, 0xc48348] } as const;

/** The end of the first of the next few instructions that leaves the routine. */
function endOfJump(code: Buffer, at: NativeOffset, isJump: (word: number) => boolean): NativeOffset | undefined {
  for (let next = at; next < at + 16 && next + 4 <= code.length; next += 4) {
    if (isJump(code.readUInt32LE(next))) return next + 4;
  }
  return undefined;
}

const CONVENTIONS: Record<Architecture, Convention> = {
  x86_64: {
    framePointer: 'rbp',
    prologue: [row(0, 'rsp', 8), row(1, 'rsp', 16, { rbp: -16 }), row(4, 'rbp', 16, { rbp: -16 })],
    restore: Buffer.of(0x5d),
    // Cranelift has `mov rsp, rbp` before `pop rbp`, and Winch `add rsp, N`. A return or a tail call follows.
    exitEnd(code, at) {
      const before = (distance: number): number => (at >= distance ? code.readUIntLE(at - distance, 3) : 0);
      const real = before(3) === X86.movRspRbp || before(7) === X86.addRsp[0] || before(4) === X86.addRsp[1];
      return real ? at + 2 : undefined;
    },
    // The saved registers are still in the red zone.
    leaving: (from, { saved }) => [row(from, 'rsp', 8, saved)],
  },
  aarch64: {
    framePointer: 'x29',
    prologue: [row(0, 'sp', 0), row(4, 'sp', 16, { x29: -16, x30: -8 }), row(8, 'x29', 16, { x29: -16, x30: -8 })],
    // ldp x29, x30, [sp], #16
    restore: Buffer.from('fd7bc1a8', 'hex'),
    exitEnd: (code, at) =>
      at % 4 === 0 ? endOfJump(code, at, (word) => word >>> 25 === 0x6b || word >>> 26 === 0x05) : undefined,
    leaving: (from) => [row(from, 'sp', 0)],
  },
  riscv64: {
    framePointer: 's0',
    prologue: [row(0, 'sp', 0), row(4, 'sp', 16), row(12, 'sp', 16, RISCV_SAVES), row(16, 's0', 16, RISCV_SAVES)],
    // ld ra, 8(sp); ld s0, 0(sp). Then come addi sp, sp, 16 and the return.
    restore: Buffer.from('8330810003340100', 'hex'),
    exitEnd: (_, at) => (at % 4 === 0 ? at + 16 : undefined),
    leaving: (from) => [row(from, 'sp', 16), row(from + 4, 'sp', 0)],
  },
};

/** The registers that a callee should preserve, less the stack and frame pointers. */
export function calleeSaved(arch: Architecture): string[] {
  const { names, preserved, stackPointer } = REGISTERS[arch];
  const kept = [names[stackPointer], CONVENTIONS[arch].framePointer, 'zero', 'gp', 'tp'];
  return [...preserved].map((register) => names[register]).filter((name) => !kept.includes(name));
}

/** Unwind rows for an artifact's routines. Wasmtime's own describe prologues only, so the exits are added. */
export class Unwinder {
  /** By address. Few are different, so equal ones are shared. */
  private readonly prologues = new Map<number, MapFrameRow[]>();
  private readonly convention: Convention;
  private readonly text: Buffer;

  constructor(
    private readonly elf: ElfFile,
    { data }: ElfSection,
  ) {
    this.convention = CONVENTIONS[elf.arch];
    // The section is loaded straight after `.text`.
    const options = { address: data.length, input: 'artifact' } as const;
    const bytes = asBuffer(elf.section('.eh_frame')?.data ?? new Uint8Array());
    const byProgram = new Map<string, MapFrameRow[]>();
    for (const { offset, addressSite, address, rows } of readFrames(bytes, '.eh_frame', options)) {
      const program = bytes.toString('latin1', addressSite + ADDRESS_AND_SIZE, offset + 4 + bytes.readUInt32LE(offset));
      const prologue = byProgram.get(program) ?? this.convertAll(rows());
      byProgram.set(program, prologue);
      this.prologues.set(address, prologue);
    }
    this.text = asBuffer(data);
  }

  /** Whether it is known where the routine saves its caller's registers. */
  describes({ address }: Routine): boolean {
    return this.prologues.has(address);
  }

  exits(routine: Routine): Exit[] {
    const { restore, exitEnd } = this.convention;
    const code = this.codeOf(routine);
    const exits: Exit[] = [];
    for (let at = code.indexOf(restore); at >= 0; at = code.indexOf(restore, at + 1)) {
      const end = exitEnd(code, at);
      if (end === undefined || end > code.length) continue;
      exits.push([at + restore.length, end]);
      at = end - 1;
    }
    return exits;
  }

  rows(routine: Routine, exits: Exit[] = this.exits(routine)): MapFrameRow[] {
    const prologue = this.prologues.get(routine.address) ?? this.convention.prologue;
    const rows = prologue.filter(({ from }) => from < routine.size);
    const body = rows.at(-1);
    for (const exit of exits) {
      if (!body || exit[0] <= body.from) continue;
      if (rows.at(-1)?.from === exit[0]) rows.pop();
      rows.push(...this.convention.leaving(exit[0], body));
      if (exit[1] < routine.size) rows.push({ from: exit[1], cfa: body.cfa, saved: body.saved });
    }
    return rows;
  }

  private codeOf({ address, size }: Routine): Buffer {
    return this.text.subarray(address, address + size);
  }

  private convertAll(sources: FrameRow[]): MapFrameRow[] {
    const rows = sources.flatMap((source) => this.convert(source));
    // On RISC-V, Cranelift has no row between moving the stack pointer and saving to the new space.
    const [, moved, saved] = this.convention.prologue;
    if (this.elf.arch === 'riscv64' && rows[1]?.from === saved.from) rows.splice(1, 0, moved);
    return rows;
  }

  private convert({ from, cfa, registers }: FrameRow): MapFrameRow[] {
    const { names } = REGISTERS[this.elf.arch];
    if (!cfa || !('register' in cfa) || !names[cfa.register]) return [];
    const saved: Record<string, number> = {};
    for (const [register, rule] of registers) {
      if (rule.kind === 'offset' && names[register]) saved[names[register]] = rule.offset;
    }
    return [row(from, names[cfa.register], cfa.offset, saved)];
  }
}
