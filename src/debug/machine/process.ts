// Runs and stops all the instances of one run, as one process whose threads stop together.
import type { Duplex } from 'node:stream';
import type { Ending, MachineImage, Running } from '../../engines/shared/machine/machine.js';
import { EVENT, TRAP_KINDS } from '../../engines/shared/machine/store.js';
import { beginCall, type Call } from './calls.js';
import { Guest, type Status } from './guest.js';
import { type Action, Points } from './points.js';
import { RegisterSet } from './registers.js';
import { Thread } from './thread.js';

export type Reason =
  | { kind: 'breakpoint' | 'step' | 'interrupt' | 'library' }
  | { kind: 'watch'; address: number }
  | { kind: 'trap'; trap: string; address?: bigint };

export type Stop = { thread: Thread; reason: Reason } | Ending;

/** Polls are about this far apart. With threads, each stop waits for one from all the others. */
const POLL_MS = { alone: 50, together: 10 };
const FUEL = { least: 1000, first: 100_000, most: 2 ** 24 };
/** A guest that has not stopped by then is blocked in its host. */
const PATIENCE_MS = 1000;

interface Pace {
  fuel: number;
  resumedAt: number;
  isSummoned: boolean;
  /** It has let a summons pass, so nobody waits for it again. */
  isDeaf: boolean;
  isLoaded: boolean;
  /** It had frames when it last went on. */
  wasInside?: boolean;
}

export class Process {
  readonly threads: Thread[];
  readonly points: Points;
  readonly registers: RegisterSet;
  /** For each thread whose next `resume` is to make one. */
  readonly plannedCalls = new Map<Thread, Call>();
  private readonly paces = new Map<Thread, Pace>();
  private running?: Running;
  private ending?: Ending;
  private isInterrupted = false;
  private lastId = 1;
  private wake = (): void => {};
  private hasNews = false;

  /** There is always a thread, even before the first instance and after the last. */
  constructor(
    private readonly images: MachineImage[],
    /** How many of them the debugger has. */
    private knownImages: number,
  ) {
    this.points = new Points(images);
    this.registers = new RegisterSet(images[0].processor);
    this.threads = [new Thread(this.lastId, images[0], this.registers)];
  }

  watch(running: Running): void {
    this.running = running;
    running.ended.then((ending) => {
      this.ending = ending;
      this.notify();
    });
  }

  connect(link: Duplex): void {
    let thread: Thread | undefined;
    const onStop = (): void => {
      thread ??= this.admit(guest);
      if (thread) this.noteStop(thread);
    };
    const guest: Guest = new Guest(link, { onStop, onClose: () => thread && this.dismiss(thread) });
  }

  interrupt(): void {
    this.isInterrupted = true;
    this.notify();
  }

  /** One that another stop has overtaken waits for the next `resume`, since the user may never see that stop. */
  takeInterrupt(): boolean {
    const { isInterrupted } = this;
    this.isInterrupted = false;
    return isInterrupted;
  }

  kill(): void {
    this.running?.kill();
  }

  /** The program runs on by itself. */
  detach(): void {
    for (const { guest } of this.threads) guest?.close();
  }

  /** Waits for the first instance, so that its memory can be read. Its thread still shows as in the host. */
  async arrival(): Promise<Ending | undefined> {
    while (!this.ending && !this.isInterrupted && !this.threads[0].guest) await this.news();
    return this.ending;
  }

  /** For a program that is there already. */
  async firstStop(): Promise<Stop> {
    await this.arrival();
    const [thread] = this.threads;
    await this.gather();
    return this.ending ?? { thread, reason: (await this.claim(thread)) ?? { kind: 'step' } };
  }

  /** A thread without an action stays where it is. */
  async resume(actionOf: (thread: Thread) => Action | undefined): Promise<Stop> {
    this.points.forgetValues();
    await this.points.remember(this.threads);
    const stepped = new Set<Thread>();
    for (;;) {
      if (this.ending) return this.ending;
      const waiting = this.threads.filter((thread) => thread.guest?.status && actionOf(thread));
      try {
        for (const thread of waiting) {
          await this.load(thread);
          if (this.images.indexOf(thread.image) >= this.knownImages) return await this.announceImages(thread);
          const reason = await this.claim(thread, stepped.has(thread) ? actionOf(thread) : undefined);
          if (reason) return await this.stopAll(thread, reason);
          // To pass a breakpoint, a debugger steps one thread alone. That may now wait for the others, or end.
          const isWaiting = stepped.has(thread) && thread.guest?.status?.event === EVENT.waiting;
          if (isWaiting && actionOf(thread)?.step && !this.threads.every(actionOf))
            return await this.stopAll(thread, { kind: 'step' });
        }
        if (this.takeInterrupt()) return await this.stopAll(undefined, { kind: 'interrupt' });
        await this.points.remember(waiting);
      } catch (error) {
        // A thread may end while it is being looked at.
        if (waiting.every(({ guest }) => guest?.status)) throw error;
        continue;
      }
      for (const thread of waiting) {
        this.release(thread, actionOf(thread) as Action);
        stepped.add(thread);
      }
      await this.news();
    }
  }

  /** Why a thread has stopped, unless that has been told or it has only polled. */
  async claim(thread: Thread, action?: Action): Promise<Reason | undefined> {
    const status = thread.guest?.status;
    const reason = status && thread.isFresh ? await this.reasonOf(thread, status, action) : undefined;
    if (reason) thread.isFresh = false;
    return reason;
  }

  private async reasonOf(
    thread: Thread,
    { event, trap, address }: Status,
    action?: Action,
  ): Promise<Reason | undefined> {
    if (event === EVENT.trap || event === EVENT.failed) return { kind: 'trap', trap: TRAP_KINDS[trap], address };
    if (event === EVENT.returned) return { kind: 'breakpoint' };
    if (event !== EVENT.marker && !this.hasLeft(thread)) return undefined;
    const watched = await this.points.changed(thread);
    if (watched !== undefined) return { kind: 'watch', address: watched };
    const { pc } = thread;
    if (this.points.breakpoints.has(pc)) return { kind: 'breakpoint' };
    const [from, to] = action?.range ?? [0, 0];
    return action?.step && (pc < from || pc >= to) ? { kind: 'step' } : undefined;
  }

  /** Its outermost function has returned since the debugger last saw it, so the host is where it is. */
  private hasLeft(thread: Thread): boolean {
    return thread.frames.length === 0 && this.paces.get(thread)?.wasInside === true;
  }

  /** A breakpoint in them may be where the thread is, so that place stays fresh. */
  private async announceImages(thread: Thread): Promise<Stop> {
    this.knownImages = this.images.length;
    await this.gather();
    return this.ending ?? { thread, reason: { kind: 'library' } };
  }

  private admit(guest: Guest): Thread | undefined {
    const image = this.images.find(({ layout }) => layout.id === guest.status?.id);
    if (!image) {
      console.error('redwarf: a module has connected that is not the one being debugged, or is another build of it');
      guest.close();
      return undefined;
    }
    const [first] = this.threads;
    const thread = first.guest ? new Thread(++this.lastId, image, this.registers) : first;
    if (thread !== first) this.threads.push(thread);
    Object.assign(thread, { guest, image });
    this.paces.set(thread, { fuel: FUEL.first, resumedAt: 0, isSummoned: true, isDeaf: false, isLoaded: false });
    return thread;
  }

  private dismiss(thread: Thread): void {
    thread.guest = undefined;
    thread.frames = [];
    this.paces.delete(thread);
    if (this.threads.length > 1) this.threads.splice(this.threads.indexOf(thread), 1);
    this.notify();
  }

  private noteStop(thread: Thread): void {
    const pace = this.paces.get(thread) as Pace;
    thread.isFresh = true;
    pace.isLoaded = pace.isDeaf = false;
    const { memorySize, image } = thread;
    if (memorySize > image.processor.stacks) this.warnOfOverlap(image);
    this.notify();
  }

  private warnOfOverlap({ processor }: MachineImage): void {
    console.error(`redwarf: the debugger cannot read all of linear memory from 0x${processor.stacks.toString(16)} on`);
    this.warnOfOverlap = () => {};
  }

  private async load(thread: Thread): Promise<void> {
    const pace = this.paces.get(thread);
    if (pace?.isLoaded) return;
    if (pace) pace.isLoaded = thread.guest?.status !== undefined;
    await thread.load();
  }

  private release(thread: Thread, action: Action): void {
    const pace = this.paces.get(thread);
    if (!pace || !thread.guest) return;
    if (thread.isFresh && !pace.isSummoned) {
      const wanted = this.threads.length > 1 ? POLL_MS.together : POLL_MS.alone;
      const factor = Math.min(4, wanted / (performance.now() - pace.resumedAt));
      pace.fuel = Math.round(Math.min(FUEL.most, Math.max(FUEL.least, pace.fuel * factor)));
    }
    const call = this.plannedCalls.get(thread);
    this.plannedCalls.delete(thread);
    if (call) beginCall(thread, call);
    this.points.prepare(thread, action, pace.fuel, call?.control);
    Object.assign(pace, {
      resumedAt: performance.now(),
      isSummoned: false,
      isLoaded: false,
      wasInside: thread.frames.length > 0,
    });
    thread.guest.resume();
  }

  private async stopAll(cause: Thread | undefined, reason: Reason): Promise<Stop> {
    await this.gather();
    const thread = cause ?? this.threads.find(({ frames }) => frames.length > 0) ?? this.threads[0];
    // The debugger steps over a breakpoint at the place that it is shown.
    thread.isFresh &&= thread.guest?.status?.event === EVENT.trap;
    return this.ending ?? { thread, reason };
  }

  /** Has every thread stop. */
  private async gather(): Promise<void> {
    const awaited = (): Thread[] =>
      this.threads.filter((each) => each.guest && !each.guest.status && !this.paces.get(each)?.isDeaf);
    const hasOthers = awaited().length > 0;
    for (const [{ guest }, pace] of this.paces) {
      if (!guest?.status) guest?.summon();
      pace.isSummoned = true;
    }
    const timer = setTimeout(() => {
      for (const thread of awaited()) (this.paces.get(thread) as Pace).isDeaf = true;
      this.notify();
    }, PATIENCE_MS);
    while (!this.ending && awaited().length > 0) await this.news();
    clearTimeout(timer);
    for (const thread of [...this.threads]) {
      if (hasOthers) thread.guest?.forget();
      await this.load(thread).catch((error) => {
        if (thread.guest) throw error;
      });
    }
  }

  private notify(): void {
    this.hasNews = true;
    this.wake();
  }

  private async news(): Promise<void> {
    if (!this.hasNews) {
      await new Promise<void>((resolve) => {
        this.wake = resolve;
      });
    }
    this.hasNews = false;
  }
}
