import { PTRACE, peekUser, ptrace } from './system.js';

/** The stop reply's word for each kind, and its DR7 condition (Intel SDM volume 3, "Debug Control Register"). */
const CONDITION = { hwbreak: 0, watch: 1, awatch: 3 } as const;
const LENGTH_BITS: Record<number, number> = { 1: 0, 2: 1, 4: 3, 8: 2 };
export const SLOTS = 4;
const DR = { status: 6, control: 7 };
/** `offsetof(struct user, u_debugreg[number])` */
const offsetOf = (number: number): number => 848 + 8 * number;

export interface Trigger {
  kind: keyof typeof CONDITION;
  address: number;
  length: number;
}

export const key = ({ kind, address, length }: Trigger): string => `${kind},${address},${length}`;

/** A register covers 1, 2, 4 or 8 bytes, aligned to their size. */
export function alignedPieces({ kind, address, length }: Trigger): Trigger[] {
  const pieces: Trigger[] = [];
  for (const end = address + length; address < end; address += length) {
    length = [8, 4, 2].find((size) => address % size === 0 && address + size <= end) ?? 1;
    pieces.push({ kind, address, length });
  }
  return pieces;
}

/** The processor's watchpoints and breakpoints in a process. Each thread has its own copy of the registers. */
export class DebugRegisters {
  private slots: Trigger[] = [];
  private layout = '';
  /** GDB removes and inserts them all around each stop, so a thread is written only when it differs. */
  private readonly written = new Map<number, string>();

  /** Replaces what the registers hold, if there is room for all of these aligned pieces. */
  assign(pieces: Trigger[]): boolean {
    const slots = [...new Map(pieces.map((piece) => [key(piece), piece])).values()];
    if (slots.length > SLOTS) return false;
    this.slots = slots;
    this.layout = slots.map(key).join(';');
    return true;
  }

  /** Call before a thread resumes. */
  write(tid: number): void {
    if ((this.written.get(tid) ?? '') === this.layout) return;
    this.written.set(tid, this.layout);
    ptrace(PTRACE.pokeUser, tid, offsetOf(DR.control), 0);
    let control = 0;
    for (const [slot, { kind, address, length }] of this.slots.entries()) {
      ptrace(PTRACE.pokeUser, tid, offsetOf(slot), address);
      control |= (1 << (2 * slot)) | ((CONDITION[kind] | (LENGTH_BITS[length] << 2)) << (16 + 4 * slot));
    }
    ptrace(PTRACE.pokeUser, tid, offsetOf(DR.control), control >>> 0);
  }

  /** The keys of the pieces that made a thread trap. */
  takeHits(tid: number): string[] {
    if (this.slots.length === 0) return [];
    const status = peekUser(tid, offsetOf(DR.status));
    const hits = this.slots.filter((_, slot) => status & (1 << slot));
    if (hits.length > 0) ptrace(PTRACE.pokeUser, tid, offsetOf(DR.status), 0);
    return hits.map(key);
  }
}
