import { constants } from 'node:os';
import { Bystanders } from './bystanders.js';
import type { Trigger } from './debug-registers.js';
import { afterSystemCallStop, type Idling } from './idling.js';
import type { ProcessMemory } from './memory.js';
import { Member, Members, statusField } from './processes.js';
import { MOVABS, Registers } from './registers.js';
import { KEYBOARD_SIGNALS } from './signals.js';
import { hasRaised, isHeld, nextStatus, PTRACE, ptrace, SI_KERNEL, signalCode } from './system.js';

const { SIGABRT, SIGCONT, SIGINT, SIGTRAP } = constants.signals;
const EVENT = { fork: 1, vfork: 2, clone: 3, exec: 4, stop: 128 };
const SYSCALL_STOP = SIGTRAP | 0x80;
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
  /** A child has registered code, or a process is ending. */
  | { kind: 'news' }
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
  pid: number;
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

/** A test runner ends its workers with a signal, which is no reason to stop. */
const isFromRelative = (tid: number, signal: number): boolean => signal !== SIGABRT && signalCode(tid) <= 0;

function killProcess(pid: number): void {
  if (pid > 0) process.kill(pid, 'SIGKILL');
}

/**
 * A process under ptrace in all-stop mode: when one thread stops, they all do. That includes the threads of the children
 * that have become members. Other children are traced only to keep Ctrl-C from them, and never wait for the debugger.
 */
export class Tracee {
  readonly members = new Members();
  /** Hears that a child's list of images has changed. It gets no memory if the child is gone. */
  onCode = (_pid: number, _memory?: ProcessMemory): void => {};
  /** Signals that go to the program without a stop. */
  passSignals = new Set<number>();
  /** Whether the debugger knows of a thread, and so may ask for its registers. */
  isShown = (_tid: number): boolean => true;
  private readonly threads = new Map<number, Thread>();
  private readonly bystanders = new Bystanders();
  private hasNews = false;
  private isKilling = false;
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
    this.members.add(new Member(pid));
    this.thread(pid);
    process.on('SIGCHLD', this.onChild);
  }

  get tids(): number[] {
    return this.memberThreads().map(({ tid }) => tid);
  }

  /** Of the process that was started. */
  get memory(): ProcessMemory {
    return (this.members.get(this.pid) as Member).memory;
  }

  /** Makes a thread's process the one that addresses refer to. */
  select(tid: number): void {
    this.members.currentPid = this.threads.get(tid)?.pid ?? this.members.currentPid;
  }

  isCurrent(tid: number, member: Member): boolean {
    return this.threads.get(tid)?.pid === member.pid;
  }

  /** Shows a process's code to the debugger. It gives nothing for one that has been admitted already, or is no child. */
  admit(pid: number, notify: number): Member | undefined {
    if (this.members.get(pid)?.notify || !this.threads.has(pid)) return undefined;
    if (pid !== this.pid) this.members.add(new Member(pid));
    this.members.get(pid)?.watchInterface(notify);
    return this.members.get(pid);
  }

  takePendingOf(tid: number): Stop | undefined {
    const thread = this.threads.get(tid);
    return thread && this.takePending(thread);
  }

  /** Runs the threads that have an action, until one of them stops. */
  async resume(actionOf: (tid: number) => Action | undefined): Promise<Stop> {
    this.hasNews = false;
    const chosen = this.memberThreads().flatMap((thread) => {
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
    if (this.hasNews && chosen.length > 1) return { kind: 'news' };
    for (const thread of chosen) if (!thread.running) this.run(thread);
    return this.nextStop();
  }

  async nextStop(): Promise<Stop> {
    for (;;) {
      const stop = this.poll();
      const interrupted = this.interrupted ? this.mostTelling() : undefined;
      if (stop || interrupted) this.stopAll();
      if (stop) return this.ending ?? ('tid' in stop && !isHeld(stop.tid) ? { kind: 'news' } : stop);
      if (interrupted) return this.ending ?? this.stopAtInterrupt(interrupted);
      await new Promise<void>((resolve) => {
        this.wake = resolve;
      });
    }
  }

  /** Stops all threads, with these that have just been seized. */
  stopWith(tids: number[]): void {
    for (const tid of tids) this.thread(tid);
    this.stopAll();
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

  /** Moves a stopped thread past its next instruction, if that needs no trap and nothing could tell. */
  actOut(tid: number): boolean {
    const thread = this.threads.get(tid);
    const member = thread && this.members.get(thread.pid);
    if (!member || thread.signal || !member.triggers.isEmpty) return false;
    const registers = new Registers(tid);
    return registers.runConstantLoad(member.memory.read(registers.get('rip'), MOVABS.size));
  }

  kill(): void {
    this.isKilling = true;
    if (!this.ending) for (const { tid, pid } of this.threads.values()) if (tid === pid) killProcess(pid);
    while (!this.ending) this.absorb(nextStatus(true));
  }

  detach(): void {
    this.end({ kind: 'exited', code: 0 });
  }

  /** Lets whatever is still alive run on as if it had never been traced. */
  private releaseThreads(): void {
    for (const { pid, memory, triggers } of this.members.all) {
      this.bystanders.inherit(pid, memory);
      for (const address of [...memory.replaced.keys()]) memory.removeBreakpoint(address);
      triggers.clear();
    }
    for (const { tid, running } of this.threads.values()) if (running) ptrace(PTRACE.interrupt, tid);
    for (const thread of this.threads.values()) if (!thread.running) this.release(thread);
    while (this.threads.size > 0) {
      const change = nextStatus(true);
      if (!change) return;
      this.absorb(change);
      const thread = this.threads.get(change.tid);
      if (thread) this.release(thread);
    }
  }

  private release({ tid, pid, signal, stoppedBySignal }: Thread): void {
    if (!stoppedBySignal && hasRaised(tid, SIGTRAP)) {
      ptrace(PTRACE.cont, tid);
      return;
    }
    this.members.get(pid)?.triggers.arm(tid);
    // One that is being killed cannot be let go, and reports its end.
    if (ptrace(PTRACE.detach, tid, 0, signal)) this.threads.delete(tid);
  }

  /** Stopping and starting every thread would cost more than the step itself. */
  private stepAlone(thread: Thread, [start, end]: [number, number] = [0, 0]): Stop | undefined {
    let registers = new Registers(thread.tid);
    const member = this.members.get(thread.pid);
    while (member && this.steps++ % (QUICK_STEPS + SHARED_STEPS) < QUICK_STEPS) {
      const from = registers.get('rip');
      const code = member.memory.read(from, MOVABS.size);
      // In a system call, or about to make one, it may block.
      if (registers.get('orig_rax') >= 0 || code.subarray(0, SYSCALL.length).equals(SYSCALL)) return undefined;
      const isUndisturbed = !thread.signal && member.triggers.isEmpty && !member.memory.hasBreakpoint(from);
      const isActedOut = isUndisturbed && registers.runConstantLoad(code);
      const stop = isActedOut ? ({ kind: 'step', tid: thread.tid } as const) : this.stepOnce(thread.tid);
      if (stop && stop.kind !== 'step') return stop;
      if (!isActedOut) registers = new Registers(thread.tid);
      const pc = registers.get('rip');
      if (stop && (pc < start || pc >= end || this.hasBreakpoint(thread, pc))) return stop;
    }
    return undefined;
  }

  /** One of the debugger's. */
  private hasBreakpoint({ pid }: Thread, address: number): boolean {
    const member = this.members.get(pid);
    return member !== undefined && address !== member.notify && member.memory.hasBreakpoint(address);
  }

  /** The thread to show after Ctrl-C. A parent mostly waits for its children, so a busy child's comes first. */
  private mostTelling(): Thread | undefined {
    const awake = this.awake();
    const ofChildren = awake.filter(({ pid }) => pid !== this.pid);
    const isBusy = ({ tid }: Thread): boolean => statusField(tid, 'State') === 'R';
    return ofChildren.find(isBusy) ?? awake[0];
  }

  /** The debugger will step over a breakpoint at the place of a stop, so one that is due there goes first. */
  private stopAtInterrupt(interrupted: Thread): Stop {
    const thread = this.threads.get(interrupted.tid) ?? this.thread(this.pid);
    const isDue = this.hasBreakpoint(thread, new Registers(thread.tid).get('rip'));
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
    return this.hasBreakpoint(thread, pendingAt) && new Registers(tid).get('rip') === pendingAt ? pending : undefined;
  }

  private memberThreads(): Thread[] {
    return [...this.threads.values()].filter(({ pid }) => this.members.get(pid));
  }

  private awake(): Thread[] {
    return this.memberThreads().filter(({ running, idling }) => running && idling !== 'asleep');
  }

  private thread(tid: number): Thread {
    if (!this.threads.has(tid)) {
      const pid = Number(statusField(tid, 'Tgid'));
      this.threads.set(tid, { tid, pid, running: true, stepping: false, signal: 0 });
      const parent = tid === pid && this.members.get(Number(statusField(tid, 'PPid')));
      if (parent) this.bystanders.inherit(pid, parent.memory);
      if (this.isKilling) killProcess(pid);
    }
    return this.threads.get(tid) as Thread;
  }

  private run(thread: Thread): void {
    const triggers = this.members.get(thread.pid)?.triggers;
    triggers?.arm(thread.tid);
    if (thread.signal && !thread.stoppedBySignal) {
      this.sent.add(thread.signal);
      process.kill(thread.pid, thread.signal);
    }
    const steps = thread.stepping || triggers?.needsSteps(thread.tid);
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
      if (thread && !thread.running) this.run(thread);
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
      if (!thread || thread.running) continue;
      // Each is reported in turn. Left to be hit again, one thread's breakpoint could starve the others'.
      if (stop && stop.kind !== 'step' && stop.kind !== 'news') thread.pending = stop;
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
      if (tid !== this.pid) return this.dismiss(tid);
      return this.end(low === 0 ? { kind: 'exited', code: high } : { kind: 'killed', signal: low });
    }
    const thread = this.thread(tid);
    thread.running = false;
    thread.stoppedBySignal = event === 0 && high !== SYSCALL_STOP;
    if (high === SYSCALL_STOP) {
      thread.idling = afterSystemCallStop(tid, thread.idling);
      return undefined;
    }
    const member = this.ending ? undefined : this.members.get(thread.pid);
    thread.idling = member && event === EVENT.stop && !this.isShown(tid) ? 'followed' : undefined;
    let stop: Stop | undefined;
    if (event === EVENT.exec) stop = this.replaceImage(thread);
    else if ([EVENT.clone, EVENT.fork, EVENT.vfork].includes(event)) this.addClone(tid);
    else if (event === 0 && !member) this.passOn(thread, high);
    else if (event === 0 && member) stop = high === SIGTRAP ? this.trap(thread, member) : this.signalled(thread, high);
    if (!this.ending && !this.members.get(thread.pid)) this.run(thread);
    return stop;
  }

  /** A process has ended, or runs another program now. */
  private dismiss(pid: number): Stop | undefined {
    this.bystanders.forget(pid);
    if (!this.members.get(pid)) return undefined;
    this.members.remove(pid);
    return this.news(pid);
  }

  private news(pid: number): Stop {
    this.onCode(pid, this.members.get(pid)?.memory);
    this.hasNews = true;
    return { kind: 'news' };
  }

  /** For a process that the debugger does not see. */
  private passOn(thread: Thread, signal: number): void {
    // A thread that we let go may just have set off a watchpoint, or finished a step.
    const isLeftover = signal === SIGTRAP && this.ending !== undefined;
    if (this.bystanders.isDue(thread.tid, thread.pid, signal) && !isLeftover) thread.signal = signal;
  }

  private addClone(parent: number): void {
    const message = Buffer.alloc(8);
    ptrace(PTRACE.getEventMessage, parent, 0, message);
    // It may have started and ended before we heard of it from its parent.
    const tid = message.readInt32LE();
    if (statusField(tid, 'TracerPid') === String(process.pid)) this.thread(tid);
  }

  private replaceImage({ pid }: Thread): Stop | undefined {
    for (const other of this.threads.values())
      if (other.pid === pid && other.tid !== pid) this.threads.delete(other.tid);
    if (pid !== this.pid) return this.dismiss(pid);
    this.members.add(new Member(pid));
    return { kind: 'exec', tid: pid };
  }

  private trap(thread: Thread, { memory, triggers, notify }: Member): Stop | undefined {
    const { tid, stepping } = thread;
    const code = signalCode(tid);
    // A process sent it.
    if (code <= 0) return { kind: 'signal', tid, signal: SIGTRAP };
    if (code !== SI_KERNEL) {
      const trigger = triggers.takeHit(tid);
      if (trigger) return { kind: 'trigger', tid, trigger };
      return stepping ? { kind: 'step', tid } : undefined;
    }
    const registers = new Registers(tid);
    const address = registers.get('rip') - 1;
    if (address === notify) {
      // The function does nothing, so a return can take its place.
      registers.set({ rip: memory.readPointer(registers.get('rsp')), rsp: registers.get('rsp') + 8 }).store();
      return this.news(thread.pid);
    }
    if (!memory.hasBreakpoint(address)) return { kind: 'signal', tid, signal: SIGTRAP };
    registers.set({ rip: address }).store();
    thread.pendingAt = address;
    return { kind: 'breakpoint', tid };
  }

  private signalled(thread: Thread, signal: number): Stop | undefined {
    const { tid, stepping } = thread;
    if (KEYBOARD_SIGNALS.includes(signal) && signalCode(tid) === SI_KERNEL) return undefined;
    if (signal === SIGCONT) return undefined;
    // Delivered during a step, it would make the step end in its handler.
    const isHarmless = this.passSignals.has(signal) || (thread.pid !== this.pid && isFromRelative(tid, signal));
    const passes = this.sent.delete(signal) || (isHarmless && !stepping);
    if (!passes) return { kind: 'signal', tid, signal };
    thread.signal = signal;
    return undefined;
  }

  private end(ending: Stop): Stop {
    if (this.ending) return this.ending;
    this.ending = ending;
    process.off('SIGCHLD', this.onChild);
    this.releaseThreads();
    for (const { pid } of this.members.all) this.members.remove(pid);
    return ending;
  }
}
