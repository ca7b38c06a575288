import { existsSync } from 'node:fs';
import { constants } from 'node:os';
import type { Trigger } from './debug-registers.js';
import { afterSystemCallStop, type Idling } from './idling.js';
import { ProcessMemory } from './memory.js';
import { Registers } from './registers.js';
import { hasRaised, nextStatus, PTRACE, ptrace, signalCode } from './system.js';
import { Triggers } from './triggers.js';

const { SIGCONT, SIGINT, SIGQUIT, SIGTRAP, SIGTSTP } = constants.signals;
const EVENT = { clone: 3, exec: 4, stop: 128 };
const SYSCALL_STOP = SIGTRAP | 0x80;
const SI_KERNEL = 0x80;
/** The terminal sends these to us, the debugger and the program alike. The debugger decides what they mean. */
const KEYBOARD_SIGNALS = [SIGINT, SIGQUIT, SIGTSTP];
const SYSCALL = Buffer.of(0x0f, 0x05);
/** A line may wait for another thread. So after this many steps of one alone, the others run during the next few. */
const QUICK_STEPS = 2000;
const SHARED_STEPS = 100;
/** Threads may have news without end. After this many changes, the debugger gets a word in. */
const CHANGES_IN_A_ROW = 1000;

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
  /** Where, if that was a breakpoint. */
  pendingAt?: number;
  idling?: Idling;
}

/** A process under ptrace in all-stop mode: when one thread stops, they all do. */
export class Tracee {
  memory: ProcessMemory;
  triggers: Triggers;
  /** Signals that go to the program without a stop. */
  passSignals = new Set<number>();
  /** Whether the debugger knows of a thread, and so may ask for its registers. */
  isShown = (_tid: number): boolean => true;
  private readonly threads = new Map<number, Thread>();
  /** Signals that the debugger asked for, and that we had to send as any process would. */
  private readonly sent = new Set<number>();
  private ending?: Stop;
  /** Holds until it is reported, as the debugger may resume in silence from any other stop. */
  private interrupted = false;
  /** Counted across requests, as a loop may span several of the debugger's ranges. */
  private steps = 0;
  private wake = (): void => {};
  private readonly onChild = (): void => this.wake();

  /** The process is seized and running. */
  constructor(readonly pid: number) {
    this.memory = new ProcessMemory(pid);
    this.triggers = new Triggers(this.memory);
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
    if (this.interrupted && chosen.length > 0) return this.interruption(chosen[0]);
    for (const thread of chosen) {
      const pending = this.takePending(thread);
      if (pending) return pending;
    }
    const stepper = chosen.find(({ stepping }) => stepping);
    const stop = stepper && this.stepAlone(stepper, actionOf(stepper.tid)?.range);
    if (stop) return stop;
    for (const thread of chosen) if (!thread.running) this.run(thread);
    return this.nextStop();
  }

  async nextStop(): Promise<Stop> {
    for (;;) {
      const stop = this.poll();
      const interrupted = this.interrupted ? this.awake()[0] : undefined;
      if (stop || interrupted) this.stopAll();
      if (stop) return this.ending ?? stop;
      if (interrupted) return this.ending ?? this.stopAtInterrupt(interrupted);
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
    for (const thread of this.threads.values()) thread.idling = undefined;
    this.stopAll();
    for (const { tid, signal } of this.threads.values()) {
      this.triggers.arm(tid);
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

  /** The debugger will step over a breakpoint at the place of a stop, so one that is due there goes first. */
  private stopAtInterrupt(interrupted: Thread): Stop {
    const thread = this.threads.get(interrupted.tid) ?? this.thread(this.pid);
    const isDue = this.memory.hasBreakpoint(new Registers(thread.tid).get('rip'));
    return this.takePending(thread) ?? (isDue ? { kind: 'breakpoint', tid: thread.tid } : this.interruption(thread));
  }

  private interruption({ tid }: Thread): Stop {
    this.interrupted = false;
    return { kind: 'signal', tid, signal: SIGINT };
  }

  /** The debugger may have removed a breakpoint since it was hit, or moved the thread. */
  private takePending(thread: Thread): Stop | undefined {
    const { tid, pending, pendingAt = 0 } = thread;
    thread.pending = undefined;
    if (pending?.kind !== 'breakpoint') return pending;
    return this.memory.hasBreakpoint(pendingAt) && new Registers(tid).get('rip') === pendingAt ? pending : undefined;
  }

  private awake(): Thread[] {
    return [...this.threads.values()].filter(({ running, idling }) => running && idling !== 'asleep');
  }

  private thread(tid: number): Thread {
    if (!this.threads.has(tid)) this.threads.set(tid, { tid, running: true, stepping: false, signal: 0 });
    return this.threads.get(tid) as Thread;
  }

  private run(thread: Thread): void {
    this.triggers.arm(thread.tid);
    if (thread.signal && !thread.stoppedBySignal) {
      this.sent.add(thread.signal);
      process.kill(this.pid, thread.signal);
    }
    const steps = thread.stepping || this.triggers.needsSteps(thread.tid);
    ptrace(steps ? PTRACE.singleStep : thread.idling ? PTRACE.syscall : PTRACE.cont, thread.tid, 0, thread.signal);
    thread.signal = 0;
    thread.running = true;
  }

  private poll(): Stop | undefined {
    for (let count = 0; count < CHANGES_IN_A_ROW; count++) {
      const change = nextStatus(false);
      if (!change) return this.ending;
      const stop = this.absorb(change);
      if (stop) return stop;
      const thread = this.threads.get(change.tid);
      if (thread) this.run(thread);
    }
    setImmediate(this.onChild);
    return undefined;
  }

  private stopAll(): void {
    for (const { tid } of this.awake()) ptrace(PTRACE.interrupt, tid);
    while (this.awake().length > 0) {
      const change = nextStatus(true);
      const stop = this.absorb(change);
      const thread = change && this.threads.get(change.tid);
      if (!thread) continue;
      // Each is reported in turn. Left to be hit again, one thread's breakpoint could starve the others'.
      if (stop && stop.kind !== 'step') thread.pending = stop;
      if (!thread.stoppedBySignal && hasRaised(thread.tid, SIGTRAP)) {
        // It trapped just as it was interrupted, and may stand in the middle of an instruction. It stops again at once.
        ptrace(PTRACE.cont, thread.tid);
        thread.running = true;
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
    thread.stoppedBySignal = event === 0 && high !== SYSCALL_STOP;
    if (high === SYSCALL_STOP) {
      thread.idling = afterSystemCallStop(tid, thread.idling);
      return undefined;
    }
    thread.idling = event === EVENT.stop && !this.isShown(tid) ? 'followed' : undefined;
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
    this.triggers = new Triggers(this.memory);
    return { kind: 'exec', tid: leader.tid };
  }

  private trap(thread: Thread): Stop | undefined {
    const { tid, stepping } = thread;
    const code = signalCode(tid);
    // A process sent it.
    if (code <= 0) return { kind: 'signal', tid, signal: SIGTRAP };
    if (code !== SI_KERNEL) {
      const trigger = this.triggers.takeHit(tid);
      if (trigger) return { kind: 'trigger', tid, trigger };
      return stepping ? { kind: 'step', tid } : undefined;
    }
    const registers = new Registers(tid);
    const address = registers.get('rip') - 1;
    if (!this.memory.hasBreakpoint(address)) return { kind: 'signal', tid, signal: SIGTRAP };
    registers.set({ rip: address }).store();
    thread.pendingAt = address;
    return { kind: 'breakpoint', tid };
  }

  private signalled(thread: Thread, signal: number): Stop | undefined {
    const { tid, stepping } = thread;
    if (KEYBOARD_SIGNALS.includes(signal) && signalCode(tid) === SI_KERNEL) return undefined;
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
