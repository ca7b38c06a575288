import { existsSync } from 'node:fs';
import { constants } from 'node:os';
import { DebugRegisters, type Trigger } from './debug-registers.js';
import { ProcessMemory } from './memory.js';
import { Registers } from './registers.js';
import { nextStatus, PTRACE, ptrace } from './system.js';

const { SIGCONT, SIGINT, SIGQUIT, SIGTRAP, SIGTSTP } = constants.signals;
const EVENT = { clone: 3, exec: 4 };
const SI_KERNEL = 0x80;
/** The terminal sends these to us, the debugger and the program alike. The debugger decides what they mean. */
const KEYBOARD_SIGNALS = [SIGINT, SIGQUIT, SIGTSTP];
const SYSCALL = Buffer.of(0x0f, 0x05);
/** A line may wait for another thread. So after this many steps of one alone, the others run during the next few. */
const QUICK_STEPS = 2000;
const SHARED_STEPS = 100;

export type Stop =
  | { kind: 'signal'; tid: number; signal: number }
  | { kind: 'step' | 'breakpoint' | 'exec'; tid: number }
  | { kind: 'trigger'; tid: number; trigger: Trigger }
  | { kind: 'exited'; code: number }
  | { kind: 'killed'; signal: number };

export interface Action {
  step: boolean;
  signal: number;
  /** Stepping goes on while the PC is in here. */
  range?: [start: number, end: number];
}

interface Thread {
  tid: number;
  running: boolean;
  stepping: boolean;
  /** To deliver when it next runs. */
  signal: number;
  /** Only then does ptrace deliver a signal. */
  stoppedBySignal?: boolean;
  /** What it ran into while the threads were being stopped for something else. */
  pending?: Stop;
}

export function signalInfo(tid: number): Buffer {
  const info = Buffer.alloc(128);
  ptrace(PTRACE.getSigInfo, tid, 0, info);
  return info;
}

/** A process under ptrace in all-stop mode: when one thread stops, they all do. */
export class Tracee {
  memory: ProcessMemory;
  debugRegisters = new DebugRegisters();
  /** Signals that go to the program without a stop. */
  passSignals = new Set<number>();
  private readonly threads = new Map<number, Thread>();
  /** Signals that the debugger asked for, and that we had to send as any process would. */
  private readonly sent = new Set<number>();
  private ending?: Stop;
  private interrupted = false;
  /** Counted across requests, as a loop may span several of the debugger's ranges. */
  private steps = 0;
  private wake = (): void => {};
  private readonly onChild = (): void => this.wake();

  /** The process is seized and running. */
  constructor(readonly pid: number) {
    this.memory = new ProcessMemory(pid);
    this.thread(pid);
    process.on('SIGCHLD', this.onChild);
  }

  get tids(): number[] {
    return [...this.threads.keys()];
  }

  /** Runs the threads that have an action, until one of them stops. */
  async resume(actionOf: (tid: number) => Action | undefined): Promise<Stop> {
    const chosen = [...this.threads.values()].flatMap((thread) => {
      const action = actionOf(thread.tid);
      if (action?.signal) thread.signal = action.signal;
      thread.stepping = action?.step ?? false;
      return action ? [thread] : [];
    });
    const waiting = chosen.find(({ pending }) => pending);
    if (waiting) {
      const { pending } = waiting;
      waiting.pending = undefined;
      return pending as Stop;
    }
    const stepper = chosen.find(({ stepping }) => stepping);
    const stop = stepper && this.stepAlone(stepper, actionOf(stepper.tid)?.range);
    if (stop) return stop;
    for (const thread of chosen) this.run(thread);
    return this.nextStop();
  }

  async nextStop(): Promise<Stop> {
    for (;;) {
      const stop = this.poll() ?? (this.interrupted ? this.interruption() : undefined);
      if (stop) {
        this.interrupted = false;
        this.stopAll();
        return this.ending ?? stop;
      }
      await new Promise<void>((resolve) => {
        this.wake = resolve;
      });
    }
  }

  interrupt(): void {
    this.interrupted = true;
    this.wake();
  }

  /** Runs one instruction of a stopped thread that cannot block. */
  stepOnce(tid: number): Stop | undefined {
    const thread = this.thread(tid);
    thread.stepping = true;
    this.run(thread);
    let stop: Stop | undefined;
    while (thread.running && !this.ending) stop = this.absorb(nextStatus(true));
    return this.ending ?? stop;
  }

  kill(): void {
    if (!this.ending) process.kill(this.pid, 'SIGKILL');
    while (!this.ending) this.absorb(nextStatus(true));
  }

  detach(): void {
    for (const { tid, signal } of this.threads.values()) {
      this.debugRegisters.write(tid);
      ptrace(PTRACE.detach, tid, 0, signal);
    }
    this.end({ kind: 'exited', code: 0 });
  }

  /** Stopping and starting every thread would cost more than the step itself. */
  private stepAlone(thread: Thread, [start, end]: [number, number] = [0, 0]): Stop | undefined {
    let registers = new Registers(thread.tid);
    while (this.steps++ % (QUICK_STEPS + SHARED_STEPS) < QUICK_STEPS && !this.mayBlock(registers)) {
      const stop = this.stepOnce(thread.tid);
      if (stop && stop.kind !== 'step') return stop;
      registers = new Registers(thread.tid);
      const pc = registers.get('rip');
      if (stop && (pc < start || pc >= end || this.memory.hasBreakpoint(pc))) return stop;
    }
    return undefined;
  }

  /** In a system call, or about to make one. */
  private mayBlock(registers: Registers): boolean {
    return registers.get('orig_rax') >= 0 || this.memory.read(registers.get('rip'), 2).equals(SYSCALL);
  }

  private interruption(): Stop {
    return { kind: 'signal', tid: this.pid, signal: SIGINT };
  }

  private thread(tid: number): Thread {
    if (!this.threads.has(tid)) this.threads.set(tid, { tid, running: true, stepping: false, signal: 0 });
    return this.threads.get(tid) as Thread;
  }

  private run(thread: Thread): void {
    this.debugRegisters.write(thread.tid);
    if (thread.signal && !thread.stoppedBySignal) {
      this.sent.add(thread.signal);
      process.kill(this.pid, thread.signal);
    }
    ptrace(thread.stepping ? PTRACE.singleStep : PTRACE.cont, thread.tid, 0, thread.signal);
    thread.signal = 0;
    thread.running = true;
  }

  private poll(): Stop | undefined {
    for (let change = nextStatus(false); change; change = nextStatus(false)) {
      const stop = this.absorb(change);
      if (stop) return stop;
      const thread = this.threads.get(change.tid);
      if (thread) this.run(thread);
    }
    return this.ending;
  }

  private stopAll(): void {
    const running = (): Thread[] => [...this.threads.values()].filter(({ running }) => running);
    for (const { tid } of running()) ptrace(PTRACE.interrupt, tid);
    while (running().length > 0) {
      const stop = this.absorb(nextStatus(true));
      // A breakpoint will be hit again if it is still there.
      if (stop && 'tid' in stop && stop.kind !== 'breakpoint' && stop.kind !== 'step') {
        this.thread(stop.tid).pending = stop;
      }
    }
  }

  /** Records a thread's change of state, and gives the stop if it is one for the debugger. */
  private absorb(change?: { tid: number; status: number }): Stop | undefined {
    if (!change) return this.end({ kind: 'killed', signal: constants.signals.SIGKILL });
    const { tid, status } = change;
    const [low, high, event] = [status & 0x7f, (status >> 8) & 0xff, status >> 16];
    if (low !== 0x7f) {
      this.threads.delete(tid);
      if (tid !== this.pid) return undefined;
      return this.end(low === 0 ? { kind: 'exited', code: high } : { kind: 'killed', signal: low });
    }
    const thread = this.thread(tid);
    thread.running = false;
    thread.stoppedBySignal = event === 0;
    if (event === EVENT.exec) return this.replaceImage(thread);
    if (event === EVENT.clone) this.addClone(tid);
    if (event !== 0) return undefined;
    return high === SIGTRAP ? this.trap(thread) : this.signalled(thread, high);
  }

  private addClone(parent: number): void {
    const message = Buffer.alloc(8);
    ptrace(PTRACE.getEventMessage, parent, 0, message);
    // It may have started and ended before we heard of it from its parent.
    const tid = message.readInt32LE();
    if (existsSync(`/proc/${this.pid}/task/${tid}`)) this.thread(tid);
  }

  private replaceImage(leader: Thread): Stop {
    for (const tid of this.tids) if (tid !== leader.tid) this.threads.delete(tid);
    this.memory.close();
    this.memory = new ProcessMemory(this.pid);
    this.debugRegisters = new DebugRegisters();
    return { kind: 'exec', tid: leader.tid };
  }

  private trap({ tid, stepping }: Thread): Stop {
    const trigger = this.debugRegisters.takeHit(tid);
    if (trigger) return { kind: 'trigger', tid, trigger };
    if (signalInfo(tid).readInt32LE(8) !== SI_KERNEL) {
      return stepping ? { kind: 'step', tid } : { kind: 'signal', tid, signal: SIGTRAP };
    }
    const registers = new Registers(tid);
    const address = registers.get('rip') - 1;
    if (!this.memory.hasBreakpoint(address)) return { kind: 'signal', tid, signal: SIGTRAP };
    registers.set({ rip: address }).store();
    return { kind: 'breakpoint', tid };
  }

  private signalled(thread: Thread, signal: number): Stop | undefined {
    const { tid, stepping } = thread;
    if (KEYBOARD_SIGNALS.includes(signal) && signalInfo(tid).readInt32LE(8) === SI_KERNEL) return undefined;
    if (signal === SIGCONT) return undefined;
    // Delivered during a step, it would make the step end in its handler.
    const passes = this.sent.delete(signal) || (this.passSignals.has(signal) && !stepping);
    if (!passes) return { kind: 'signal', tid, signal };
    thread.signal = signal;
    return undefined;
  }

  private end(ending: Stop): Stop {
    if (!this.ending) this.memory.close();
    process.off('SIGCHLD', this.onChild);
    this.threads.clear();
    this.ending ??= ending;
    return this.ending;
  }
}
