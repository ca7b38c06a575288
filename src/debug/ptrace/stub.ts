import { readlinkSync } from 'node:fs';
import { findMemories, type ModuleMemories } from '../../engines/shared/memory-record.js';
import { FAILED, hexByte, OK, type Stub, toHex, transferReply, UNSUPPORTED } from '../relay/packets.js';
import type { RunSettings } from '../relay/run-settings.js';
import type { Trigger } from './debug-registers.js';
import { auxiliaryVector, Loader } from './libraries.js';
import { procFiles } from './proc-files.js';
import { Registers } from './registers.js';
import { toLinuxSignal, toProtocolSignal } from './signals.js';
import { startTracee } from './start.js';
import { signalInfo } from './system.js';
import type { Action, Stop, Tracee } from './tracee.js';

const FEATURES = [
  ...['PacketSize=20000', 'multiprocess+', 'swbreak+', 'hwbreak+', 'exec-events+', 'QPassSignals+'],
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

const programOf = (pid: number): string => readlinkSync(`/proc/${pid}/exe`);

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
}

/** A server of GDB's extended remote protocol for x86-64 Linux. */
export class PtraceStub implements Stub {
  private tracee?: Tracee;
  private loader?: Loader;
  private inLoader = false;
  private lastStop = NO_PROCESS;
  private selected = 0;
  private pc = 0;
  private jitDescriptor?: number;
  private passSignals = new Set<number>();
  private readonly files = procFiles();
  private readonly shown = new Set<number>();

  constructor(
    private readonly settings: RunSettings,
    private readonly view: HostView,
  ) {}

  interrupt(): void {
    this.tracee?.interrupt();
  }

  close(): void {
    this.tracee?.kill();
    this.forget();
  }

  isDebuggerData(address: bigint): boolean {
    const at = Number(address);
    const isInList = at === this.jitDescriptor || this.loader?.isInProgram(at);
    return this.inLoader || isInList || Math.abs(at - this.pc) < CODE_WINDOW;
  }

  memoriesOf(record: number): ModuleMemories {
    const memory = this.tracee?.memory;
    const registers = new Registers(this.selected);
    return findMemories(record, {
      readPointer: (address) => memory?.readPointer(address) ?? 0,
      isReadable: (address) => memory?.read(address, 1).length === 1,
      frame: { pc: registers.get('rip'), fp: registers.get('rbp') },
    });
  }

  request(packet: string): string | Promise<string> {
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
        if (rest[0] === 'g' && tidOf(rest.slice(1)) > 0) this.selected = tidOf(rest.slice(1));
        return OK;
      case 'qAttached':
        return '0';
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
      case 'vKill':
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
        return tracee.memory.read(number(fields[0]), number(fields[1])).toString('hex') || FAILED;
      case 'M':
        return status(tracee.memory.write(number(fields[0]), Buffer.from(fields[2], 'hex')));
      case 'g':
        return new Registers(this.selected).allHex();
      case 'G':
        return status(new Registers(this.selected).setHex(0, rest).store());
      case 'P':
        return status(new Registers(this.selected).setHex(number(fields[0]), fields[1]).store());
      case 'Z':
      case 'z':
        return this.setPoint(name === 'Z', fields, tracee);
      case 'T':
        return status(tracee.tids.includes(tidOf(rest)));
      case 'qC':
        return `QC${this.threadId(this.selected)}`;
      case 'qfThreadInfo':
        return `m${tracee.tids.filter(this.isShown).map(this.threadId)}`;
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

  private transferred(object: string, { pid }: Tracee): Buffer | undefined {
    if (object === 'auxv') return auxiliaryVector(pid);
    if (object === 'siginfo') return signalInfo(this.selected);
    return object === 'libraries-svr4' ? this.loader?.listForGdb() : undefined;
  }

  private readonly isShown = (tid: number): boolean => this.view.allThreads || this.shown.has(tid);

  private readonly threadId = (tid: number): string => `p${this.tracee?.pid.toString(16)}.${tid.toString(16)}`;

  private setPoint(insert: boolean, [type, at, size]: string[], { memory, triggers }: Tracee): string {
    const [kind, address] = [TRIGGERS[type], number(at)];
    if (type !== '0' && !kind) return UNSUPPORTED;
    const trigger = kind && { kind, address, length: number(size) };
    if (insert) return (trigger ? triggers.insert(trigger) : memory.insertBreakpoint(address)) ? OK : FAILED;
    if (trigger) triggers.remove(trigger);
    else memory.removeBreakpoint(address);
    return OK;
  }

  private async run(packet: string): Promise<string> {
    this.close();
    const tracee = await startTracee(this.settings.command(packet));
    this.tracee = tracee;
    tracee.isShown = this.isShown;
    this.enterProgram(tracee);
    return this.report({ kind: 'step', tid: tracee.pid }, tracee);
  }

  private enterProgram({ pid, memory }: Tracee): void {
    this.loader = new Loader(pid, memory);
    this.view.prepare(programOf(pid));
    if (this.loader.path) this.view.prepare(this.loader.path);
  }

  private async resume(requests: string[], tracee: Tracee): Promise<string> {
    const actions = requests.map((request) => {
      const [action, thread = '-1'] = request.split(':');
      return { tid: tidOf(thread), action: parseAction(action) };
    });
    tracee.passSignals = this.passSignals;
    const stop = await tracee.resume((tid) => actions.find((entry) => entry.tid === tid || entry.tid < 0)?.action);
    return this.report(stop, tracee);
  }

  private report(stop: Stop, tracee: Tracee): string {
    if (!('tid' in stop)) {
      this.forget();
      const outcome = stop.kind === 'exited' ? `W${hexByte(stop.code)}` : `X${hexByte(toProtocolSignal(stop.signal))}`;
      return `${outcome};process:${tracee.pid.toString(16)}`;
    }
    if (stop.kind === 'exec') this.enterProgram(tracee);
    const registers = new Registers(stop.tid);
    this.pc = registers.get('rip');
    this.inLoader = this.pc === this.loader?.hook;
    if (this.inLoader) this.loader?.libraries().forEach(this.view.prepare);
    this.selected = tracee.triggers.currentThread = stop.tid;
    this.shown.add(stop.tid);
    this.lastStop = `T${this.reason(stop, tracee)}${registers.expedited()}thread:${this.threadId(stop.tid)};`;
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
    this.tracee = undefined;
    this.lastStop = NO_PROCESS;
    this.shown.clear();
  }
}
