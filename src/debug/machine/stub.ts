import { spawn } from 'node:child_process';
import { constants } from 'node:os';
import type { Ending, Machine } from '../../engines/shared/machine/machine.js';
import { OVERFLOW } from '../../engines/shared/machine/store.js';
import { TRAP } from '../../engines/trap-kinds.js';
import { Refusal } from '../calls/refusal.js';
import { endIfKilled } from '../orphans.js';
import { toProtocolSignal } from '../ptrace/signals.js';
import { FAILED, fromHex, hexByte, OK, type Stub, toHex, transferReply, UNSUPPORTED } from '../relay/packets.js';
import type { RunSettings } from '../relay/run-settings.js';
import { CallBuilder } from './calls.js';
import { callDirectly } from './direct-call.js';
import type { ImageFiles } from './image-files.js';
import { hostInfo } from './platform.js';
import type { Action } from './points.js';
import { Process, type Reason, type Stop } from './process.js';
import { numberIn, RegisterSet } from './registers.js';
import type { Thread } from './thread.js';

const FEATURES = ['PacketSize=20000', 'swbreak+', 'qXfer:features:read+'];
const NO_PROCESS = 'W00';
/** GDB's own numbers. */
const SIGNAL = { interrupt: 2, illegal: 4, trap: 5, arithmetic: 8, memory: 11 };
const TRAP_SIGNALS: Record<string, number | undefined> = {
  [TRAP.divisionByZero]: SIGNAL.arithmetic,
  [TRAP.overflow]: SIGNAL.arithmetic,
  [TRAP.memory]: SIGNAL.memory,
  [TRAP.engineStack]: SIGNAL.memory,
  [OVERFLOW]: SIGNAL.memory,
};
/** LLDB's words. */
const REASONS: Record<string, string> = {
  breakpoint: 'breakpoint',
  step: 'trace',
  interrupt: 'signal',
  watch: 'watchpoint',
  trap: 'signal',
};
/** How the scripts' own packets start. */
const SCRIPT_QUERY = 'qredwarf';
const NOP = 0x90;

const number = (hex: string): number => Number.parseInt(hex, 16);
const hex = (value: number | bigint): string => value.toString(16);

function parseAction(text: string): Action {
  if (text[0] !== 'r') return { step: text[0].toLowerCase() === 's' };
  return { step: true, range: text.slice(1).split(',').map(number) as [number, number] };
}

const trapText = ({ trap, address }: Reason & { kind: 'trap' }): string =>
  address === undefined ? trap : `${trap} at 0x${hex(address)}`;

export interface MachineSettings {
  run: RunSettings;
  files: ImageFiles;
  /** See `GuestSpace`. */
  nullSize: number;
}

/** A server of the remote protocol for the imaginary machine, to GDB or LLDB. */
export class MachineStub implements Stub {
  private process?: Process;
  private selected?: Thread;
  private lastStop = NO_PROCESS;
  /** Why each thread has stopped, as far as the debugger has heard. */
  private readonly reasons = new Map<Thread, Reason | undefined>();
  private readonly registers: RegisterSet;
  private isLldb = false;
  private readsXml = false;
  private runs = 0;
  /** The system's number for what ended the last run. */
  private exitSignal?: number;

  constructor(
    private readonly machine: Machine,
    private readonly settings: MachineSettings,
  ) {
    this.registers = new RegisterSet(machine.images[0].processor);
  }

  interrupt(): void {
    this.process?.interrupt();
  }

  close(): void {
    this.process?.kill();
    this.forget();
  }

  async request(packet: string): Promise<string> {
    const [name] = /^qThreadStopInfo|^[qQv][A-Za-z]+\??|^./s.exec(packet) ?? [''];
    const rest = packet.slice(name.length);
    if (/^(\?|qProcessInfo)$/.test(name) && this.machine.isStarted && this.runs === 0) await this.run('vRun;');
    const { process } = this;
    if (process && !process.threads.includes(this.selected as Thread)) [this.selected] = process.threads;
    try {
      return (
        (await (process && this.inspect(name, rest, process, this.selected as Thread))) ??
        (await this.control(name, rest)) ??
        this.settings.run.accept(packet) ??
        (/^([gGpPmMTzZ]|qC|qProcessInfo)$/.test(name) ? FAILED : UNSUPPORTED)
      );
    } catch (error) {
      if (error instanceof Refusal) return `E.${error.message.replace(/[#$*}]/g, '_')}`;
      throw error;
    }
  }

  /** The packets that need no process. */
  private control(name: string, rest: string): string | Promise<string> | undefined {
    switch (name) {
      case 'qSupported':
        // GDB may be built without XML. Only LLDB names several processors here.
        this.readsXml = rest.includes('xmlRegisters=');
        return [
          ...FEATURES,
          ...(this.readsXml ? [`qXfer:libraries${/xmlRegisters=\w+,/.test(rest) ? '-svr4' : ''}:read+`] : []),
          ...this.settings.run.negotiate(rest),
        ].join(';');
      case 'qHostInfo':
        this.isLldb = true;
        return `${hostInfo(this.registers.processor)}watchpoint_exceptions_received:after;`;
      case 'qXfer':
        if (rest.startsWith(':libraries'))
          return transferReply(rest, this.settings.files.libraryList(rest.includes('svr4')));
        return rest.startsWith(':features:read:') ? transferReply(rest, this.registers.description) : UNSUPPORTED;
      case '!':
      case 'H':
      case 'qLaunchSuccess':
        return OK;
      case '?':
        return this.lastStop;
      case SCRIPT_QUERY:
        return rest === '.ExitSignal' ? String(this.exitSignal ?? '') : undefined;
      case 'qAttached':
        return '0';
      case 'qfThreadInfo':
        // LLDB takes an empty list for one thread.
        return this.isLldb ? FAILED : 'l';
      case 'qsThreadInfo':
        return 'l';
      case 'vCont?':
        return 'vCont;c;C;s;S;r';
      case 'vRun':
        return this.run(name + rest);
      case 'vKill':
      case 'k':
        this.close();
        return name === 'k' ? 'X09' : OK;
    }
    return undefined;
  }

  private inspect(name: string, rest: string, process: Process, thread: Thread): string | Promise<string> | undefined {
    const status = (succeeded: boolean): string => (succeeded ? OK : FAILED);
    const threadOf = (id: string): Thread | undefined => process.threads.find((each) => each.id === number(id));
    const fields = rest.split(/[,:=;]/);
    switch (name) {
      case 'm':
        return this.read(number(fields[0]), number(fields[1]), thread).then((bytes) => bytes.toString('hex') || FAILED);
      case 'M':
        return status(this.write(number(fields[0]), Buffer.from(fields[2], 'hex'), process, thread));
      case 'g':
        return this.registers.all.map((_, register) => thread.register(register).toString('hex')).join('');
      case 'p':
        return number(rest) < this.registers.all.length ? thread.register(number(rest)).toString('hex') : FAILED;
      case 'P':
        return this.setRegister(number(fields[0]), Buffer.from(fields[1], 'hex'), process, thread);
      case 'Z':
      case 'z':
        return this.setPoint(name === 'Z', fields.slice(0, 3).map(number), process, thread);
      case 'H':
        if (rest[0] === 'g') this.selected = threadOf(rest.slice(1)) ?? thread;
        return OK;
      case 'T':
        return status(threadOf(rest) !== undefined);
      case 'qC':
        return `QC${hex(thread.id)}`;
      case 'qfThreadInfo':
        return `m${process.threads.map(({ id }) => hex(id))}`;
      case 'qProcessInfo':
        return `pid:${hex(this.runs)};${hostInfo(this.registers.processor)}`;
      case 'qThreadStopInfo':
        return this.stopInfo(threadOf(rest), process);
      case SCRIPT_QUERY: {
        const reason = this.reasons.get(thread);
        if (rest.startsWith('.Run:')) return callDirectly(process, JSON.parse(fromHex(fields[1]))).then(String);
        if (rest !== '.Trap') return undefined;
        return reason?.kind === 'trap' ? toHex(trapText(reason)) : FAILED;
      }
      case 'c':
      case 'C':
        return this.resume(['c'], process);
      case 'vCont':
        return this.resume(rest.slice(1).split(';'), process);
      case 'D':
        process.detach();
        this.forget();
        return OK;
    }
    return undefined;
  }

  /** LLDB selects no thread for reading a stack. */
  private holderOf(address: number, selected: Thread): Thread {
    return selected.owns(address) ? selected : (this.process?.threads.find((each) => each.owns(address)) ?? selected);
  }

  private async read(address: number, length: number, selected: Thread): Promise<Buffer> {
    const code = this.machine.images.find(
      ({ host, code, module }) => address >= host - 1 && address < code + module.code.length,
    );
    if (code) return Buffer.alloc(length, NOP);
    const { nullSize } = this.settings;
    // A stack that overflows puts its last frames there.
    if (address < nullSize && (await selected.read(0, nullSize)).every((byte) => byte === 0)) return Buffer.alloc(0);
    return this.holderOf(address, selected).read(address, length);
  }

  private write(address: number, bytes: Buffer, { threads }: Process, selected: Thread): boolean {
    if (this.machine.isStarted) return false;
    const holder = this.holderOf(address, selected);
    for (const thread of threads) if (thread !== holder) thread.guest?.forget();
    return holder.write(address, bytes);
  }

  /** Only a call can move the PC. GDB sets that last, and afterwards puts everything back. */
  private async setRegister(register: number, bytes: Buffer, process: Process, thread: Thread): Promise<string> {
    const { pc, sp } = thread.place;
    if (register === this.registers.sp && numberIn(bytes) > sp)
      throw new Refusal('a WebAssembly program cannot be made to return');
    if (register === this.registers.pc) {
      process.plannedCalls.delete(thread);
      const isCall = numberIn(bytes) !== pc || numberIn(thread.register(this.registers.sp)) !== sp;
      if (isCall) process.plannedCalls.set(thread, await new CallBuilder(thread).fromStack(numberIn(bytes)));
    }
    thread.changed.set(register, bytes);
    return OK;
  }

  private setPoint(inserts: boolean, [type, address, length]: number[], { points }: Process, selected: Thread): string {
    // Reads cannot be watched.
    if (type > 2) return UNSUPPORTED;
    if (inserts) {
      const thread = this.holderOf(address, selected);
      return (type === 2 ? points.insertWatchpoint(address, length, thread) : points.insertBreakpoint(address))
        ? OK
        : FAILED;
    }
    if (type === 2) points.removeWatchpoint(address, length);
    else points.breakpoints.delete(address);
    return OK;
  }

  private async run(packet: string): Promise<string> {
    this.close();
    this.runs++;
    const process = new Process(this.machine.images, this.settings.files.first.length);
    let isOurs = false;
    const start = () => {
      isOurs = true;
      const { script, env } = this.settings.run.command(packet);
      // In a session of its own it can still read the terminal, but Ctrl-C is for the debugger alone.
      const child = spawn('/bin/sh', ['-c', script], { env, stdio: 'inherit', detached: true });
      endIfKilled(child);
      return child;
    };
    process.watch(await this.machine.start({ spawn: start, connect: (link) => process.connect(link) }));
    this.process = process;
    const [thread] = process.threads;
    if (this.machine.isStarted) return this.report(await process.firstStop());
    // Someone else may take any time to start it.
    return this.report((isOurs && (await process.arrival())) || { thread, reason: { kind: 'step' } });
  }

  private async resume(requests: string[], process: Process): Promise<string> {
    if (this.machine.isStarted) throw new Refusal('a core dump cannot run');
    const actions = requests.map((request) => request.split(':'));
    const actionOf = ({ id }: Thread): Action | undefined => {
      const [text] = actions.find(([, thread = '-1']) => number(thread) < 0 || number(thread) === id) ?? [];
      return text ? parseAction(text) : undefined;
    };
    return this.report(await process.resume(actionOf));
  }

  private report(stop: Stop): string {
    this.reasons.clear();
    if (!('thread' in stop)) return this.reportEnd(stop);
    if (stop.reason.kind === 'library' && !this.readsXml)
      console.error(`redwarf: this GDB has no XML, so enter: add-symbol-file ${this.settings.files.all.at(-1)}`);
    // LLDB takes any stop for the answer to its interrupt.
    if (this.isLldb) this.process?.takeInterrupt();
    this.selected = stop.thread;
    this.reasons.set(stop.thread, stop.reason);
    this.lastStop = this.stopReply(stop.thread, stop.reason);
    return this.lastStop;
  }

  private reportEnd(ending: Ending): string {
    this.exitSignal = 'signal' in ending ? constants.signals[ending.signal] : undefined;
    this.forget();
    return 'code' in ending
      ? `W${hexByte(ending.code & 0xff)}`
      : `X${hexByte(toProtocolSignal(constants.signals[ending.signal]))}`;
  }

  /** LLDB hears of every thread's stop at once. */
  private async stopInfo(thread: Thread | undefined, process: Process): Promise<string> {
    if (!thread) return FAILED;
    if (!this.reasons.has(thread)) this.reasons.set(thread, await process.claim(thread));
    return this.stopReply(thread, this.reasons.get(thread));
  }

  private stopReply(thread: Thread, reason?: Reason): string {
    const { pc, sp } = this.registers;
    const fields = [pc, sp].map((register) => `${hexByte(register)}:${thread.register(register).toString('hex')}`);
    if (reason?.kind === 'library' && this.readsXml)
      return `T${hexByte(this.isLldb ? 0 : SIGNAL.trap)}library:;${fields.join(';')};thread:${hex(thread.id)};`;
    let signal = reason ? SIGNAL.trap : 0;
    if (reason?.kind === 'interrupt') signal = SIGNAL.interrupt;
    if (reason?.kind === 'trap') signal = TRAP_SIGNALS[reason.trap] ?? SIGNAL.illegal;
    // GDB takes those for the breakpoint, where there is one.
    if (reason?.kind === 'trap' && this.process?.points.breakpoints.has(thread.pc)) signal = SIGNAL.arithmetic;
    if (reason?.kind === 'watch') fields.unshift(`watch:${hex(reason.address)}`);
    if (reason?.kind === 'breakpoint' && !this.isLldb) fields.unshift('swbreak:');
    if (reason && this.isLldb) fields.push(`reason:${REASONS[reason.kind]}`);
    return `T${hexByte(signal)}${fields.join(';')};thread:${hex(thread.id)};`;
  }

  private forget(): void {
    this.process = this.selected = undefined;
    this.lastStop = NO_PROCESS;
  }
}
