// Processes that are traced, but that the debugger does not see: children without guest code, and any that we let go.
import { constants } from 'node:os';
import { ProcessMemory } from './memory.js';
import { Registers } from './registers.js';
import { KEYBOARD_SIGNALS } from './signals.js';
import { SI_KERNEL, signalCode } from './system.js';

const { SIGTRAP } = constants.signals;

export class Bystanders {
  /** By process and address, the bytes that breakpoints replaced. A fork copies them with the memory. */
  private readonly replaced = new Map<number, ReadonlyMap<number, number>>();

  /** Notes that a process may run into the breakpoints that `memory` has now. */
  inherit(pid: number, memory: ProcessMemory): void {
    this.replaced.set(pid, new Map(memory.replaced));
  }

  forget(pid: number): void {
    this.replaced.delete(pid);
  }

  /** Whether the signal that has stopped a thread is for the program. If a breakpoint raised it, that is undone. */
  isDue(tid: number, pid: number, signal: number): boolean {
    if (signalCode(tid) !== SI_KERNEL) return true;
    if (signal !== SIGTRAP) return !KEYBOARD_SIGNALS.includes(signal);
    const registers = new Registers(tid);
    const address = registers.get('rip') - 1;
    const original = this.replaced.get(pid)?.get(address);
    if (original === undefined) return true;
    const memory = new ProcessMemory(tid);
    memory.write(address, Buffer.of(original));
    memory.close();
    registers.set({ rip: address }).store();
    return false;
  }
}
