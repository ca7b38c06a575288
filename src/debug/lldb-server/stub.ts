import { constants } from 'node:os';
import { join } from 'node:path';
import type { Arrival } from '../../engines/shared/session-link.js';
import { Lobby, lobbyIn } from '../lobby.js';
import { holdsGuest, Outlines } from '../outline.js';
import { outlinesIn } from '../plan.js';
import { MESSENGER } from '../ptrace/jit-mirror.js';
import { Registers } from '../ptrace/registers.js';
import { toLinuxSignal, toProtocolSignal } from '../ptrace/signals.js';
import { mapMemory } from '../ptrace/start.js';
import { PtraceStub } from '../ptrace/stub.js';
import { FAILED, hexByte, OK, type Stub, UNSUPPORTED } from '../relay/packets.js';
import { MACHINE, regionInfo, registerInfo } from './descriptions.js';
import { LaunchSettings } from './launch-settings.js';
import { KnownInterface, loaderVisits, overlay, type Visit } from './messenger.js';
import type { ServerSettings } from './start.js';

const { SIGCHLD, SIGINT, SIGKILL, SIGSTOP } = constants.signals;
const FEATURES = [
  ...['PacketSize=20000', 'native-signals+', 'QPassSignals+'],
  ...['qXfer:auxv:read+', 'qXfer:siginfo:read+', 'qXfer:libraries-svr4:read+'],
];
const NO_GUEST =
  'redwarf: the command loaded no WebAssembly to stop in. Node must keep NODE_OPTIONS, or else be given --import ' +
  'redwarf/register; another host must load the output of "redwarf attach"; and the module needs debug information';
/** The name of a packet, without the hex digits that may follow it at once. */
const NAME = /^(?:qRegisterInfo|qThreadStopInfo|_[Mm]|[qQv][A-Za-z]+\??|.?)/s;
const PROCESS_PREFIX = /p[\da-f]+\./g;

const number = (hex: string): number => Number.parseInt(hex, 16);
const inProtocol = (hex: string): string => hexByte(toProtocolSignal(number(hex)));

/** Speaks LLDB's dialect of the remote protocol, in front of the stub that serves GDB. Addresses are the host's. */
export class LldbStub implements Stub {
  private readonly host: PtraceStub;
  private lobby?: Lobby;
  private jit = new KnownInterface();
  /** The first is the present stop, if that is the messenger's. */
  private visits: Visit[] = [];
  /** By thread, at the present stop. The first is the stop itself. */
  private readonly stops = new Map<number, string>();
  private selected = 0;
  /** `moot` once the program has stopped for another reason, which is all that LLDB wanted. */
  private interruption?: 'wanted' | 'moot';
  private hasGuest = false;
  /** The program's files, to look for a guest in. */
  private readonly files = new Set<string>();

  constructor(
    private readonly settings: ServerSettings,
    onErrorStream: (path: string) => void,
  ) {
    const outlines = settings.showHost ? undefined : new Outlines(outlinesIn(settings.scratch));
    this.host = new PtraceStub(new LaunchSettings(onErrorStream), {
      prepare: (path) => this.files.add(path),
      allThreads: !outlines,
      mirrorPath: join(settings.scratch, 'children.so'),
      mirrorsFirstProcess: ({ notify }) => notify !== this.jit.notify,
      standIn(path) {
        outlines?.add(path);
        return (outlines?.root ?? '') + path;
      },
    });
  }

  interrupt(): void {
    this.interruption = 'wanted';
    this.host.interrupt();
  }

  close(): void {
    this.host.close();
    this.lobby?.close();
  }

  async request(packet: string): Promise<string> {
    const [name] = NAME.exec(packet) as string[];
    const rest = packet.slice(name.length);
    return (await (this.describe(name, rest) ?? this.control(name, rest))) ?? this.pass(name, packet);
  }

  private describe(name: string, rest: string): string | undefined {
    const { tracee, loader } = this.host.traced;
    switch (name) {
      case 'qSupported':
        return FEATURES.join(';');
      case 'qHostInfo':
        return `${MACHINE}watchpoint_exceptions_received:after;`;
      case 'qProcessInfo':
        return tracee ? `pid:${tracee.pid.toString(16)};${MACHINE}` : FAILED;
      case 'qRegisterInfo':
        return registerInfo(number(rest));
      case 'qWatchpointSupportInfo':
        return 'num:4;';
      case 'qShlibInfoAddr':
        return loader?.root?.toString(16) ?? FAILED;
      case 'qMemoryRegionInfo': {
        const address = number(rest.slice(1));
        return tracee
          ? regionInfo(tracee.members.holderOf(address)?.pid ?? tracee.members.currentPid, address)
          : FAILED;
      }
      case 'qSymbol':
        return this.jit.answer(name + rest);
      case '?':
        return this.stops.values().next().value;
      case 'qThreadStopInfo':
        return this.stopOf(number(rest));
      case 'vFile':
        return UNSUPPORTED;
    }
    return undefined;
  }

  private control(name: string, rest: string): string | Promise<string> | undefined {
    const { host } = this;
    switch (name) {
      case 'vRun':
        this.lobby = new Lobby(lobbyIn(this.settings.scratch));
        this.lobby.onArrival = (arrival) => this.admit(arrival);
        return this.started(name + rest);
      case 'vAttach':
        return this.started(name + rest);
      case 'c':
        return this.resume(['c']);
      case 'vCont':
        return this.resume(rest.slice(1).split(';'));
      case 'QPassSignals':
        return this.passSignals(rest.slice(1).split(';').filter(Boolean));
      case '_M':
        return (host.traced.tracee && mapMemory(host.traced.tracee, number(rest))?.toString(16)) ?? FAILED;
      case '_m':
        return OK;
      case 'k':
        host.request('vKill');
        return `X${hexByte(SIGKILL)}`;
      case 'D':
        this.lobby?.close();
    }
    return undefined;
  }

  private async pass(name: string, packet: string): Promise<string> {
    const [visit] = this.visits;
    if (packet.startsWith('Hg')) this.selected = number(packet.slice(2));
    if (name === 'g' && visit && this.selected === MESSENGER)
      return new Registers(MESSENGER).set({ rip: visit.pc }).allHex();
    // The hardware cannot watch reads alone.
    const reply = await this.host.request(packet.replace(/^([zZ])3/, '$14'));
    if (name === 'qC' || name === 'qfThreadInfo') return reply.replace(PROCESS_PREFIX, '');
    if (name !== 'm' || !visit || reply === FAILED) return reply;
    return overlay(Buffer.from(reply, 'hex'), number(packet.slice(1)), visit).toString('hex');
  }

  private admit(arrival: Arrival): void {
    this.hasGuest = true;
    if (!this.host.traced.loader?.hook && this.jit.notify === undefined)
      throw new Error('LLDB cannot follow the children of a statically linked program: use GDB');
    this.host.admit(arrival);
  }

  /** A parent's children end all the time, and LLDB would report each. */
  private passSignals(signals: string[]): string | Promise<string> {
    return this.host.request(`QPassSignals:${[...signals, hexByte(SIGCHLD)].map(inProtocol).join(';')}`);
  }

  private async started(packet: string): Promise<string> {
    await this.passSignals([]);
    const reply = await this.host.request(packet);
    return this.report(reply.replace(/^T../, `T${inProtocol(hexByte(SIGSTOP))}`));
  }

  private async resume(actions: string[]): Promise<string> {
    const isMessengers = (action: string): boolean => number(action.split(':')[1]) === MESSENGER;
    const others = actions.filter((action) => !isMessengers(action));
    const [visit] = this.visits;
    if (visit && (others.length === 0 || actions.some((action) => isMessengers(action) && action[0] === 's'))) {
      visit.pc++;
      return this.reportVisit('trace');
    }
    this.visits.shift();
    if (this.visits.length > 0) return this.reportVisit('breakpoint');
    // LLDB names each thread that it knows, where it means all.
    const known = (await this.host.request('qfThreadInfo')).split(',').length;
    const isForAll = actions.length === known && actions.some((action) => /^c/i.test(action));
    const translated = others.map((action) =>
      action.replace(/^([CS])(..)/, (_, verb, signal) => verb + inProtocol(signal)),
    );
    const packet = ['vCont', ...translated, ...(isForAll ? ['c'] : [])].join(';');
    let reply = await this.host.request(packet);
    if (this.interruption && reply.startsWith(`T${inProtocol(hexByte(SIGINT))}`)) {
      const isMoot = this.interruption === 'moot';
      this.interruption = undefined;
      reply = isMoot ? await this.host.request(packet) : `T${inProtocol(hexByte(SIGSTOP))}${reply.slice(3)}`;
    }
    this.interruption &&= 'moot';
    return this.report(reply);
  }

  private report(reply: string): string {
    const { loader, mirror } = this.host.traced;
    this.stops.clear();
    if (/^[WX]/.test(reply)) {
      if (this.lobby && !this.hasGuest && reply[0] === 'W' && ![...this.files].some(holdsGuest))
        console.error(NO_GUEST);
      this.lobby?.close();
      return (
        reply[0] + hexByte(reply[0] === 'W' ? number(reply.slice(1, 3)) : toLinuxSignal(number(reply.slice(1, 3))))
      );
    }
    const tid = number(/thread:p[\da-f]+\.([\da-f]+)/.exec(reply)?.[1] ?? '');
    if (tid === MESSENGER && loader && mirror) {
      const jit = { pc: this.jit.notify ?? 0, address: this.jit.descriptor ?? 0, bytes: mirror.descriptor };
      this.visits = reply.includes('library') ? loaderVisits(loader.hook, loader.stateAt) : [jit];
      return this.reportVisit('breakpoint');
    }
    if (reply.includes('exec:')) this.jit = new KnownInterface();
    this.hasGuest ||= new Registers(tid).get('rip') === this.jit.notify;
    return this.remember(tid, reply);
  }

  private reportVisit(reason: string): string {
    const registers = new Registers(MESSENGER).set({ rip: this.visits[0].pc }).expedited();
    this.stops.clear();
    return this.remember(MESSENGER, `T05reason:${reason};${registers}thread:${MESSENGER.toString(16)};`);
  }

  /** LLDB steps every thread over the breakpoint at which it stands, so it must hear of all stops at once. */
  private stopOf(tid: number): string {
    return this.stops.get(tid) ?? this.remember(tid, this.host.takeStopOf(tid));
  }

  /** `reply` is as GDB would get it. */
  private remember(tid: number, reply: string): string {
    const translated = `T${hexByte(toLinuxSignal(number(reply.slice(1, 3))))}${reply.slice(3)}`
      .replace(PROCESS_PREFIX, '')
      .replace(/^T05[sh]wbreak:;/, 'T05reason:breakpoint;')
      .replace(/^T05exec:\w*;/, 'T05reason:exec;');
    this.stops.set(tid, translated);
    return translated;
  }
}
