import { findMemories, type ModuleMemories } from '../../engines/shared/memory-record.js';
import type { Arrival } from '../../engines/shared/session-link.js';
import type { ImageWindow } from '../relay/image-window.js';
import { ACT_OUT, FAILED, hexByte, OK, type Stub, toHex, transferReply, UNSUPPORTED } from '../relay/packets.js';
import type { RunSettings } from '../relay/run-settings.js';
import { Children } from './children.js';
import type { Trigger } from './debug-registers.js';
import { type JitMirror, MESSENGER } from './jit-mirror.js';
import { auxiliaryVector, Loader, programOf } from './libraries.js';
import { procFiles } from './proc-files.js';
import { Registers } from './registers.js';
import { heapOf } from './reservations.js';
import { toLinuxSignal, toProtocolSignal } from './signals.js';
import type { Standby } from './standby.js';
import { attachTracee, startTracee } from './start.js';
import { signalInfo } from './system.js';
import type { Action, Stop, Tracee } from './tracee.js';

const FEATURES = [
  // The program's arguments come in one packet, in hex.
  ...['PacketSize=800000', 'multiprocess+', 'swbreak+', 'hwbreak+', 'exec-events+', 'QPassSignals+'],
  ...['qXfer:auxv:read+', 'qXfer:siginfo:read+', 'qXfer:libraries-svr4:read+'],
];
/** By the digit of a `Z` packet. The hardware cannot watch reads alone; GDB then watches all accesses. */
const TRIGGERS: Record<string, Trigger['kind'] | undefined> = { 1: 'hwbreak', 2: 'watch', 4: 'awatch' };
const JIT_DESCRIPTOR = toHex('__jit_debug_descriptor');
/** How far from the PC the debugger reads code, in whole cache lines. */
const CODE_WINDOW = 256;
const NO_PROCESS = 'W00';

const number = (hex: string): number => Number.parseInt(hex, 16);
/** Of `pPID.TID` or `TID`; -1 means all and 0 any. */
const tidOf = (id: string): number => (/^p[^.]*$/.test(id) ? -1 : number(id.replace(/^p.*\./, '')));

function parseAction(text: string): Action {
  const [verb, operand] = [text[0], text.slice(1)];
  if (verb === 'r') return { step: true, signal: 0, range: operand.split(',').map(number) as [number, number] };
  return { step: verb.toLowerCase() === 's', signal: operand ? toLinuxSignal(number(operand)) : 0 };
}

export interface HostView {
  /** Called before GDB hears of a host program or library. */
  prepare(path: string): void;
  /** Otherwise GDB hears of a thread when it first stops, so that the engine's helpers never show. */
  allThreads: boolean;
  /** Given if children are to be followed: a path for a file of ours. */
  mirrorPath?: string;
  /** Whether the debugger misses the JIT interface of the process that was started, so that the mirror must show it. */
  mirrorsFirstProcess?(arrival: Arrival): boolean;
  /** The path under which the debugger is to read a library, if not its own. */
  standIn?(path: string): string;
  /** A process that the first `run` may take over. */
  standby?: Standby;
  window?: ImageWindow;
}

/** A server of GDB's extended remote protocol for x86-64 Linux. */
export class PtraceStub implements Stub {
  private tracee?: Tracee;
  private loader?: Loader;
  private children?: Children;
  private wasAttached = false;
  /** At this stop. */
  private heap?: ReturnType<typeof heapOf>;
  private hasGuestForm = false;
  private inLoader = false;
  private lastStop = NO_PROCESS;
  private selected = 0;
  private pc = 0;
  private jitDescriptor?: number;
  private passSignals = new Set<number>();
  private readonly files = procFiles();
  private readonly shown = new Set<number>();

  constructor(
    private readonly settings: Pick<RunSettings, 'negotiate' | 'accept' | 'command'>,
    private readonly view: HostView,
  ) {}

  interrupt(): void {
    this.tracee?.interrupt();
  }

  close(): void {
    this.view.standby?.discard();
    if (this.wasAttached) this.tracee?.detach();
    else this.tracee?.kill();
    this.forget();
  }

  isDebuggerData(address: bigint): boolean {
    const at = Number(address);
    const isInList = at === this.jitDescriptor || this.loader?.isInProgram(at);
    // A process that we did not start may have its heap, and the engine's objects, among the guest's addresses.
    if (this.wasAttached && this.tracee) this.heap ??= heapOf(this.tracee.pid);
    if (this.heap?.some(({ start, end }) => start <= at && at < end)) return true;
    return this.inLoader || isInList || Math.abs(at - this.pc) < CODE_WINDOW;
  }

  hasOnlyGuestForm(): boolean {
    return this.hasGuestForm;
  }

  memoriesOf(record: number): ModuleMemories {
    const member = this.tracee?.members.holderOf(record);
    return findMemories(record, {
      read: (address, length) => member?.memory.read(address, length) ?? Buffer.alloc(0),
      frame: () => {
        const registers = member && this.tracee?.isCurrent(this.selected, member) && new Registers(this.selected);
        return registers ? { pc: registers.get('rip'), fp: registers.get('rbp') } : undefined;
      },
    });
  }

  /** Shows GDB a child that is about to register code. */
  admit(arrival: Arrival): void {
    const { tracee, view } = this;
    this.hasGuestForm = true;
    if (!tracee || !view.mirrorPath || (arrival.pid === tracee.pid && !view.mirrorsFirstProcess?.(arrival))) return;
    this.children ??= new Children(tracee, view.mirrorPath, view.prepare);
    this.children.admit(arrival);
  }

  /** For a server of another dialect. */
  get traced(): { tracee?: Tracee; loader?: Loader; mirror?: JitMirror } {
    return { tracee: this.tracee, loader: this.loader, mirror: this.mirror };
  }

  /** What a thread ran into while another was being reported. It will not be reported again. */
  takeStopOf(tid: number): string {
    const stop = this.tracee?.takePendingOf(tid);
    const reason = stop && this.tracee ? this.reason(stop, this.tracee) : '00';
    return `T${reason}${this.registersOf(tid).expedited()}thread:${this.threadId(tid)};`;
  }

  request(packet: string): string | Promise<string> {
    if (packet.startsWith(ACT_OUT)) return this.tracee?.actOut(tidOf(packet.slice(ACT_OUT.length))) ? OK : FAILED;
    const [name] = /^[qQv][A-Za-z]+\??|^./s.exec(packet) ?? [''];
    const rest = packet.slice(name.length);
    return (
      (this.tracee && this.inspect(name, rest, this.tracee)) ??
      this.control(name, rest) ??
      this.settings.accept(packet) ??
      (/^[gGPmMTzZ]$/.test(name) ? FAILED : UNSUPPORTED)
    );
  }

  /** The packets that need no process. */
  private control(name: string, rest: string): string | Promise<string> | undefined {
    switch (name) {
      case 'qSupported':
        return [...FEATURES, ...this.settings.negotiate(rest)].join(';');
      case '!':
        return OK;
      case '?':
        return this.lastStop;
      case 'H':
        if (rest[0] === 'g' && tidOf(rest.slice(1)) > 0) this.select(tidOf(rest.slice(1)));
        return OK;
      case 'qAttached':
        return this.wasAttached ? '1' : '0';
      case 'qfThreadInfo':
      case 'qsThreadInfo':
        return 'l';
      case 'qXfer':
        return FAILED;
      case 'vFile':
        return this.files(rest);
      case 'qSymbol':
        if (rest === '::') return `qSymbol:${JIT_DESCRIPTOR}`;
        this.jitDescriptor = number(rest.split(':')[1]);
        return OK;
      case 'QPassSignals':
        this.passSignals = new Set(rest.slice(1).split(';').map(number).map(toLinuxSignal));
        return OK;
      case 'vCont?':
        return 'vCont;c;C;s;S;r';
      case 'vRun':
        return this.run(name + rest);
      case 'vAttach':
        return this.attach(number(rest.slice(1)));
      case 'vKill':
        this.tracee?.kill();
        this.close();
        return OK;
    }
    return undefined;
  }

  private inspect(name: string, rest: string, tracee: Tracee): string | Promise<string> | undefined {
    const status = (succeeded: boolean): string => (succeeded ? OK : FAILED);
    const fields = rest.split(/[,:=]/);
    switch (name) {
      case 'm':
        return this.read(number(fields[0]), number(fields[1]), tracee).toString('hex') || FAILED;
      case 'M':
        return status(
          tracee.members.holderOf(number(fields[0]))?.memory.write(number(fields[0]), Buffer.from(fields[2], 'hex')) ??
            false,
        );
      case 'g':
        return this.registersOf(this.selected).allHex();
      case 'G':
        return status(new Registers(this.selected).setHex(0, rest).store());
      case 'P':
        return status(new Registers(this.selected).setHex(number(fields[0]), fields[1]).store());
      case 'Z':
      case 'z':
        return this.setPoint(name === 'Z', fields, tracee);
      case 'T':
        return status(this.livingThreads(tracee).includes(tidOf(rest)));
      case 'qC':
        return `QC${this.threadId(this.selected)}`;
      case 'qfThreadInfo':
        return `m${this.livingThreads(tracee).filter(this.isShown).map(this.threadId)}`;
      case 'qXfer': {
        const data = fields[2] === 'read' && this.transferred(fields[1], tracee);
        return data ? transferReply(rest, data) : UNSUPPORTED;
      }
      case 'vCont':
        return this.resume(rest.slice(1).split(';'), tracee);
      case 'D':
        tracee.detach();
        this.forget();
        return OK;
    }
    return undefined;
  }

  private get mirror(): JitMirror | undefined {
    return this.children?.mirror;
  }

  private select(tid: number): void {
    this.selected = tid;
    this.tracee?.select(tid);
  }

  private read(address: number, length: number, { members }: Tracee): Buffer {
    const readProcess = (at: number, size: number): Buffer =>
      this.children?.read(at, size, this.loader) ?? members.read(at, size);
    return this.view.window?.read(address, length, readProcess) ?? readProcess(address, length);
  }

  private registersOf(tid: number): Registers {
    return tid === MESSENGER ? new Registers(tid).set({ rip: this.pc }) : new Registers(tid);
  }

  /** The messenger lives only while it has the last word. */
  private livingThreads({ tids }: Tracee): number[] {
    return this.mirror?.holds(this.pc) ? [...tids, MESSENGER] : tids;
  }

  private transferred(object: string, { pid }: Tracee): Buffer | undefined {
    if (object === 'auxv') return auxiliaryVector(pid);
    if (object === 'siginfo') return signalInfo(this.selected);
    return object === 'libraries-svr4'
      ? this.loader?.listForGdb(this.children?.libraries ?? [], this.view.standIn)
      : undefined;
  }

  private readonly isShown = (tid: number): boolean => this.view.allThreads || this.shown.has(tid);

  private readonly threadId = (tid: number): string => `p${this.tracee?.pid.toString(16)}.${tid.toString(16)}`;

  private setPoint(insert: boolean, [type, at, size]: string[], { members }: Tracee): string {
    const [kind, address] = [TRIGGERS[type], number(at)];
    if (type !== '0' && !kind) return UNSUPPORTED;
    const trigger = kind && { kind, address, length: number(size) };
    if (this.mirror?.holds(address)) return OK;
    if (insert) {
      const isInserted = trigger ? members.insertTrigger(trigger) : members.insertBreakpoint(address);
      // The place may be in a child of whose end GDB has yet to hear, or a watchpoint may have outlived its child.
      const isMoot = this.mirror && (trigger ? !members.read(address, 1).length : this.mirror.hasNews);
      return isInserted || isMoot ? OK : FAILED;
    }
    if (trigger) members.removeTrigger(trigger);
    else members.removeBreakpoint(address);
    return OK;
  }

  private async run(packet: string): Promise<string> {
    const early = await this.view.standby?.take(packet);
    this.close();
    const tracee = early ?? (await startTracee(this.settings.command(packet), this.view.mirrorPath !== undefined));
    this.tracee = tracee;
    tracee.isShown = this.isShown;
    this.enterProgram(tracee);
    if (early) this.prepareLibraries();
    return this.report({ kind: 'step', tid: tracee.pid }, tracee);
  }

  private attach(pid: number): string {
    this.close();
    const tracee = attachTracee(pid);
    this.tracee = tracee;
    this.wasAttached = true;
    tracee.isShown = this.isShown;
    this.enterProgram(tracee);
    this.prepareLibraries();
    return this.stopReply(pid, new Registers(pid).get('rip'), '00', tracee);
  }

  private prepareLibraries(): void {
    for (const { path } of this.loader?.libraries().slice(1) ?? []) this.view.prepare(path);
  }

  private enterProgram({ pid, memory }: Tracee): void {
    this.loader = new Loader(pid, memory);
    this.view.window?.empty();
    this.view.prepare(programOf(pid));
    if (this.loader.path) this.view.prepare(this.loader.path);
  }

  private async resume(requests: string[], tracee: Tracee): Promise<string> {
    const actions = requests.map((request) => {
      const [action, thread = '-1'] = request.split(':');
      return { tid: tidOf(thread), action: parseAction(action) };
    });
    const { mirror } = this;
    const isForAll = actions.some(({ tid }) => tid < 0);
    if (mirror && actions[0].tid === MESSENGER && (actions[0].action.step || !isForAll)) {
      return this.stopReply(MESSENGER, mirror.notify + 1, '05', tracee);
    }
    tracee.passSignals = this.passSignals;
    const actionOf = (tid: number): Action | undefined =>
      actions.find((entry) => entry.tid === tid || entry.tid < 0)?.action;
    while (!(isForAll && mirror?.hasNews)) {
      const stop = await tracee.resume(actionOf);
      if (stop.kind !== 'news') return this.report(stop, tracee);
      if (this.mirror?.hasNews) break;
    }
    const teller = this.mirror as JitMirror;
    const reason = teller.tell();
    return this.stopReply(MESSENGER, teller.notify + (reason === 'library' ? 1 : 0), `05${reason}:;`, tracee);
  }

  private report(stop: Exclude<Stop, { kind: 'news' }>, tracee: Tracee): string {
    if (!('tid' in stop)) {
      this.forget();
      const outcome = stop.kind === 'exited' ? `W${hexByte(stop.code)}` : `X${hexByte(toProtocolSignal(stop.signal))}`;
      return `${outcome};process:${tracee.pid.toString(16)}`;
    }
    if (stop.kind === 'exec') this.enterProgram(tracee);
    return this.stopReply(stop.tid, new Registers(stop.tid).get('rip'), this.reason(stop, tracee), tracee);
  }

  private stopReply(tid: number, pc: number, reason: string, { members, pid }: Tracee): string {
    this.pc = pc;
    this.heap = undefined;
    this.inLoader = pc === this.loader?.hook || reason.includes('library');
    if (this.inLoader) this.prepareLibraries();
    this.select(tid);
    // The loader's list is that of the process that was started.
    if (this.inLoader) members.currentPid = pid;
    if (tid !== MESSENGER) for (const { triggers } of members.all) triggers.currentThread = tid;
    this.shown.add(tid);
    this.lastStop = `T${reason}${this.registersOf(tid).expedited()}thread:${this.threadId(tid)};`;
    return this.lastStop;
  }

  private reason(stop: Stop, { pid }: Tracee): string {
    if (stop.kind === 'signal') return hexByte(toProtocolSignal(stop.signal));
    if (stop.kind === 'breakpoint') return '05swbreak:;';
    if (stop.kind === 'exec') return `05exec:${toHex(programOf(pid))};`;
    if (stop.kind !== 'trigger') return '05';
    const { kind, address } = stop.trigger;
    return `05${kind}:${kind === 'hwbreak' ? '' : address.toString(16)};`;
  }

  private forget(): void {
    this.tracee = this.children = undefined;
    this.wasAttached = this.hasGuestForm = false;
    this.lastStop = NO_PROCESS;
    this.shown.clear();
  }
}
