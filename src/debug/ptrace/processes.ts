// The debugger sees one process. Each child that has guest code lends it its threads and its memory. V8 puts code and
// memories at random addresses, so those of different processes do not meet.
import { readFileSync } from 'node:fs';
import type { Trigger } from './debug-registers.js';
import { ProcessMemory } from './memory.js';
import { Triggers } from './triggers.js';

/** Enough of an instruction and its successors to tell whether two processes have the same code there. */
const CODE_SAMPLE = 8;

/** A process that the debugger sees. */
export class Member {
  readonly memory: ProcessMemory;
  readonly triggers: Triggers;
  /** A child's: the function of its JIT interface, on which we keep a breakpoint of our own. */
  notify?: number;

  constructor(readonly pid: number) {
    this.memory = new ProcessMemory(pid);
    this.triggers = new Triggers(this.memory);
  }

  watchInterface(notify: number): void {
    this.notify = notify;
    this.memory.insertBreakpoint(notify);
  }
}

/** The first word of a field of `/proc/TID/status`; empty once the thread is gone. */
export function statusField(tid: number, name: string): string {
  try {
    return new RegExp(`^${name}:\\s*(\\S+)`, 'm').exec(readFileSync(`/proc/${tid}/status`, 'latin1'))?.[1] ?? '';
  } catch {
    return '';
  }
}

/** The members' memories as one. Where several have an address, it means the current one's. */
export class Members {
  private readonly byPid = new Map<number, Member>();
  /** The code at each breakpoint's address, as it was in the process for which the debugger first set it. */
  private readonly code = new Map<number, Buffer>();
  currentPid = 0;

  get all(): Member[] {
    return [...this.byPid.values()];
  }

  get(pid: number): Member | undefined {
    return this.byPid.get(pid);
  }

  add(member: Member): void {
    this.remove(member.pid);
    this.byPid.set(member.pid, member);
  }

  remove(pid: number): void {
    this.byPid.get(pid)?.memory.close();
    this.byPid.delete(pid);
  }

  holderOf(address: number): Member | undefined {
    if (this.byPid.size === 1) return this.all[0];
    return [this.get(this.currentPid), ...this.all].find((member) => member?.memory.read(address, 1).length);
  }

  read(address: number, length: number): Buffer {
    return this.holderOf(address)?.memory.read(address, length) ?? Buffer.alloc(0);
  }

  insertBreakpoint(address: number): boolean {
    const withCode = (code?: Buffer): Member[] =>
      this.all.filter(({ memory }) => code?.length && memory.read(address, CODE_SAMPLE).equals(code));
    let members = withCode(this.code.get(address));
    // GDB keeps the location of a breakpoint for a while after its code has gone.
    if (this.code.get(address)?.length && this.read(address, 1).length === 0) return true;
    if (members.length === 0) {
      this.code.set(address, this.read(address, CODE_SAMPLE));
      members = withCode(this.code.get(address));
    }
    return members.filter(({ memory, notify }) => address === notify || memory.insertBreakpoint(address)).length > 0;
  }

  removeBreakpoint(address: number): void {
    for (const { memory, notify } of this.all) if (address !== notify) memory.removeBreakpoint(address);
  }

  insertTrigger(trigger: Trigger): boolean {
    return this.holderOf(trigger.address)?.triggers.insert(trigger) ?? false;
  }

  removeTrigger(trigger: Trigger): void {
    for (const { triggers } of this.all) triggers.remove(trigger);
  }
}
