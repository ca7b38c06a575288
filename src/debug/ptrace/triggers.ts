import { alignedPieces, DebugRegisters, key, SLOTS, type Trigger } from './debug-registers.js';
import type { ProcessMemory } from './memory.js';

const WORD = 8;

function enclosingWords({ kind, address, length }: Trigger): Trigger[] {
  const start = address - (address % WORD);
  return alignedPieces({ kind, address: start, length: Math.ceil((address + length - start) / WORD) * WORD });
}

/**
 * The debugger's hardware watchpoints and breakpoints. Natively, GDB watches a range in software if it has more aligned
 * pieces than there are registers. Over its protocol it knows only a limit on the length, so that falls to us: such a
 * range is compared after each write to the words around it or, if those have no room either, after each instruction.
 */
export class Triggers {
  /** The thread that last stopped. As natively, no other is stepped: nothing would tell which of them wrote. */
  currentThread = 0;
  private isOutOfRoom = false;
  private readonly registers = new DebugRegisters();
  private readonly exact = new Map<string, Trigger>();
  private readonly compared = new Map<string, { trigger: Trigger; bytes: Buffer }>();

  constructor(private readonly memory: ProcessMemory) {}

  insert(trigger: Trigger): boolean {
    if (trigger.length > WORD * SLOTS) return false;
    if (trigger.kind === 'watch' && alignedPieces(trigger).length > SLOTS) {
      this.compared.set(key(trigger), { trigger, bytes: this.memory.read(trigger.address, trigger.length) });
    } else this.exact.set(key(trigger), trigger);
    if (this.assign()) return true;
    this.remove(trigger);
    return false;
  }

  remove(trigger: Trigger): void {
    this.exact.delete(key(trigger));
    this.compared.delete(key(trigger));
    this.assign();
  }

  clear(): void {
    this.exact.clear();
    this.compared.clear();
    this.assign();
  }

  get isEmpty(): boolean {
    return this.exact.size + this.compared.size === 0;
  }

  /** Whether a thread has to trap after each instruction. */
  needsSteps(tid: number): boolean {
    return this.isOutOfRoom && tid === this.currentThread;
  }

  /** Call before a thread resumes. */
  arm(tid: number): void {
    this.registers.write(tid);
  }

  /** What a thread has set off, after a step or a trap of the debug registers. */
  takeHit(tid: number): Trigger | undefined {
    const hits = this.registers.takeHits(tid);
    if (hits.length === 0 && !this.needsSteps(tid)) return undefined;
    for (const watched of this.compared.values()) {
      const { trigger, bytes } = watched;
      watched.bytes = this.memory.read(trigger.address, trigger.length);
      if (!watched.bytes.equals(bytes)) return trigger;
    }
    return hits.length > 0 ? this.exactPieces().find((piece) => hits.includes(key(piece))) : undefined;
  }

  private exactPieces(): Trigger[] {
    return [...this.exact.values()].flatMap(alignedPieces);
  }

  private assign(): boolean {
    const exact = this.exactPieces();
    const words = [...this.compared.values()].flatMap(({ trigger }) => enclosingWords(trigger));
    this.isOutOfRoom = !this.registers.assign([...exact, ...words]);
    return !this.isOutOfRoom || this.registers.assign(exact);
  }
}
