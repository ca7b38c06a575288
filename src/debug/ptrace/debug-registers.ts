import { PTRACE, peekUser, ptrace } from './system.js';

/** The stop reply's word for each kind, and its DR7 condition (Intel SDM volume 3, "Debug Control Register"). */
const CONDITION = { hwbreak: 0, watch: 1, awatch: 3 } as const;
const LENGTH_BITS: Record<number, number> = { 1: 0, 2: 1, 4: 3, 8: 2 };
const SLOTS = 4;
const DR = { status: 6, control: 7 };
/** `offsetof(struct user, u_debugreg[number])` */
const offsetOf = (number: number): number => 848 + 8 * number;

export interface Trigger {
  kind: keyof typeof CONDITION;
  address: number;
  length: number;
}

const key = ({ kind, address, length }: Trigger): string => `${kind},${address},${length}`;

/** A register covers 1, 2, 4 or 8 bytes, aligned to their size. */
function* alignedPieces({ kind, address, length }: Trigger): Generator<Trigger> {
  for (const end = address + length; address < end; address += length) {
    length = [8, 4, 2].find((size) => address % size === 0 && address + size <= end) ?? 1;
    yield { kind, address, length };
  }
}

/** The hardware watchpoints and breakpoints of a process. Each thread has its own copy of the registers. */
export class DebugRegisters {
  private readonly triggers = new Map<string, Trigger>();
  private slots: Trigger[] = [];
  private layout = '';
  /** GDB removes and inserts them all around each stop, so a thread is written only when it differs. */
  private readonly written = new Map<number, string>();

  insert(trigger: Trigger): boolean {
    if (trigger.length > 8 * SLOTS) return false;
    this.triggers.set(key(trigger), trigger);
    this.assign();
    if (this.slots.length <= SLOTS) return true;
    this.remove(trigger);
    return false;
  }

  remove(trigger: Trigger): void {
    this.triggers.delete(key(trigger));
    this.assign();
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

  /** What made a thread trap, if it was one of ours. */
  takeHit(tid: number): Trigger | undefined {
    if (this.slots.length === 0) return undefined;
    const status = peekUser(tid, offsetOf(DR.status));
    const hit = this.slots.find((_, slot) => status & (1 << slot));
    if (hit) ptrace(PTRACE.pokeUser, tid, offsetOf(DR.status), 0);
    return hit;
  }

  private assign(): void {
    const pieces = [...this.triggers.values()].flatMap((trigger) => [...alignedPieces(trigger)]);
    this.slots = [...new Map(pieces.map((piece) => [key(piece), piece])).values()];
    this.layout = this.slots.map(key).join(';');
  }
}
