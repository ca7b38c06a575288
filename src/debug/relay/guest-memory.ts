import { ANNOUNCEMENT, MODULE_QUERY } from '../../../transform/pointers/protocol.js';
import { ConvertedImages } from './converted-images.js';
import { FAILED, OK, type Stub, UNSUPPORTED } from './packets.js';

/** No process has memory from here on. */
const HOST_SPACE = 1n << 47n;
/** The base of a memory that cannot be found. */
const NOWHERE = 0xfffd000000000000n;
/** Every address below this belongs to the guest. */
const GUEST_SPACE = 1n << 32n;

const ACCESS = /^([mM]|[zZ][234],)([\da-f]+)(,.*)$/s;
/** The GDB script's question, before it prints a pointer. */
const IS_WIDENED = 'qredwarf.IsWidened:';
/** Its question at a fault, whose address is the host's. */
const MEMORY_BASE = 'qredwarf.MemoryBase';
const RESUME = /^(vCont;|vRun;|vAttach;|[cCsS])/;
const WATCH_HIT = /(?<=watch:)[\da-f]+/;

const wordInHex = (word: bigint): string => Buffer.from(BigUint64Array.of(word).buffer).toString('hex');
const addressIn = (packet: string): bigint => BigInt(`0x${(ACCESS.exec(packet) as string[])[2]}`);
const withAddress = (packet: string, address: bigint): string =>
  packet.replace(ACCESS, (_, verb, _digits, rest) => `${verb}${address.toString(16)}${rest}`);

export interface GuestSpace {
  /** Addresses below this fail, as the first page does natively, unless the program has written there. */
  nullSize: number;
  /**
   * Whether an address that the host does not have stands for its low 32 bits. GDB's own pointer types have 8 bytes,
   * so `(int *)p` reads the 4 bytes after `p` as well.
   */
  wraps: boolean;
  /** Whether another base means another memory, rather than that the only one has moved. */
  hasSeveralMemories?: boolean;
  /** Whether the program may register code whose DWARF has the host form. */
  convertsImages?: boolean;
}

/**
 * Puts linear memory at the bottom of the address space, in front of any stub. Reads, writes and watchpoints move;
 * breakpoints stay host addresses. Engines reserve the pages past the memory's end without access, so the stub
 * fails there by itself.
 */
export class GuestMemory implements Stub {
  private base?: bigint;
  /** A stop that the user sees is always announced; the debugger's own stops, while it steps or loads, are not. */
  private announcedAtThisStop = false;
  /** For each inserted watchpoint, as GDB named it, what the stub was given. */
  private readonly watchpoints = new Map<string, string>();
  /** Among several memories, the base of each watchpoint. It outlasts the stops, at which GDB takes them all out. */
  private readonly watchedMemories = new Map<string, bigint>();
  /** By the address of a module's record, the memory that was last found for it. */
  private readonly lastMemories = new Map<number, bigint>();
  /** The last location was in another memory than the one being served, so its pointers must not be followed. */
  private isAbroad = false;
  private images?: ConvertedImages;

  constructor(
    private readonly host: Stub,
    private readonly space: GuestSpace,
  ) {
    this.forget();
  }

  interrupt(): void {
    this.host.interrupt();
  }

  close(): void {
    this.host.close();
  }

  request(packet: string): string | Promise<string> {
    if (RESUME.test(packet)) return this.resume(packet);
    if (packet === MEMORY_BASE) return this.base?.toString(16) ?? FAILED;
    if (packet.startsWith(IS_WIDENED)) {
      return this.isWidened(BigInt(`0x${packet.slice(IS_WIDENED.length)}`)).then((is) => (is ? OK : FAILED));
    }
    // Declining these makes GDB use `m` and `M`.
    if (/^([xX]|qSearch:|qCRC:)/.test(packet)) return UNSUPPORTED;
    const [, verb, digits, rest] = ACCESS.exec(packet) ?? [];
    if (!verb) return this.host.request(packet);
    const address = BigInt(`0x${digits}`);
    const length = Number.parseInt(rest.slice(1), 16);
    const base = address - ANNOUNCEMENT;
    if (verb === 'm' && base >= 0 && base < HOST_SPACE) {
      return length === 1 ? this.announce(base) : this.announceInLine(base, length);
    }
    const record = address - MODULE_QUERY;
    if (verb === 'm' && record >= 0 && record < HOST_SPACE) return this.answerQuery(Number(record), length);
    if (address >= NOWHERE && address < NOWHERE + HOST_SPACE) return FAILED;
    if (verb[0] === 'Z') return this.watch(packet.slice(1));
    if (verb[0] === 'z') return this.unwatch(packet.slice(1));
    return this.isGuest(address) ? this.access(packet, address) : this.accessHost(packet, address);
  }

  private isGuest(address: bigint): boolean {
    return this.base !== undefined && address < GUEST_SPACE;
  }

  /** The packet, with a guest address in it replaced by the host's. */
  private translated(packet: string): string {
    const address = addressIn(packet);
    return this.isGuest(address) ? withAddress(packet, address + (this.base as bigint)) : packet;
  }

  /** Whether this is a guest address with stray bytes above it. */
  private async isWidened(address: bigint): Promise<boolean> {
    if (!this.space.wraps || this.base === undefined || address < GUEST_SPACE) return false;
    return (await this.host.request(`m${address.toString(16)},1`)).startsWith('E');
  }

  private async accessHost(packet: string, address: bigint): Promise<string> {
    const images = packet[0] === 'm' ? this.images : undefined;
    const copied = images?.read(Number(address), Number.parseInt(packet.split(',')[1], 16));
    if (copied) return copied;
    const reply = await this.host.request(packet);
    if (!reply.startsWith('E')) return images?.redirect(Number(address), reply) ?? reply;
    if (!this.announcedAtThisStop || !(await this.isWidened(address))) return reply;
    return this.access(withAddress(packet, address % GUEST_SPACE), address % GUEST_SPACE);
  }

  /** A host that is not position-independent lies among the guest's addresses. */
  private async access(packet: string, address: bigint): Promise<string> {
    if (address < this.space.nullSize && (await this.isNullUnused())) return FAILED;
    const forDebugger = packet[0] === 'm' && this.host.isDebuggerData?.(address);
    if (forDebugger && !this.announcedAtThisStop) return this.accessHost(packet, address);
    if (this.isAbroad) return FAILED;
    const reply = await this.host.request(this.translated(packet));
    return forDebugger && reply.startsWith('E') ? this.host.request(packet) : reply;
  }

  /** A stack that overflows puts its last frames there. */
  private async isNullUnused(): Promise<boolean> {
    return /^(0*$|E)/.test(await this.host.request(this.translated(`m0,${this.space.nullSize.toString(16)}`)));
  }

  private async announce(base: bigint): Promise<string> {
    // An engine that has no memory yet gives null.
    if (base < GUEST_SPACE) return FAILED;
    this.announcedAtThisStop = true;
    this.isAbroad = false;
    const hasMoved = base !== this.base && !this.space.hasSeveralMemories;
    this.base = base;
    if (hasMoved) {
      for (const watchpoint of [...this.watchpoints.keys()]) {
        await this.unwatch(watchpoint);
        await this.watch(watchpoint);
      }
    }
    return '00';
  }

  /** GDB's cache reads a whole line, which hides a base that is not aligned. After a failure it asks for the byte. */
  private async announceInLine(start: bigint, length: number): Promise<string> {
    return start === this.base ? (await this.announce(start)).repeat(length) : FAILED;
  }

  /** A record starts a page, and so a line of GDB's cache. */
  private async answerQuery(record: number, length: number): Promise<string> {
    const word = await (this.space.hasSeveralMemories ? this.displacement(record) : this.locateOnlyMemory(record));
    return word.padEnd(2 * length, '0').slice(0, 2 * length);
  }

  private async locateOnlyMemory(record: number): Promise<string> {
    if (!this.announcedAtThisStop) await this.announce(BigInt(this.host.memoriesOf?.(record).own[0] ?? 0));
    return wordInHex(this.announcedAtThisStop ? 0n : NOWHERE);
  }

  /** GDB reads a value some time after it has its address. So only one memory at a time can have guest addresses. */
  private async displacement(record: number): Promise<string> {
    const { own = [], current = () => undefined, isShared } = this.host.memoriesOf?.(record) ?? {};
    const bases = own.map(BigInt);
    const last = this.lastMemories.get(record);
    // GDB evaluates a watchpoint again in whichever thread has stopped.
    if (last && (isShared || [...this.watchedMemories.values()].includes(last))) bases.push(last);
    // GDB aborts at a watchpoint whose location has an error, but not at one whose value has.
    if (bases.length === 0) return wordInHex(NOWHERE);
    const served = (this.announcedAtThisStop && this.base) || BigInt(current() ?? bases[0]);
    const base = own.includes(Number(served)) ? served : bases[0];
    await this.announce(served);
    this.lastMemories.set(record, base);
    this.isAbroad = base !== served;
    return wordInHex(this.isAbroad ? base : 0n);
  }

  /** The memory in which a watchpoint on a guest address belongs. */
  private async memoryToWatch(watchpoint: string): Promise<bigint> {
    const earlier = this.watchedMemories.get(watchpoint);
    const isThere = earlier && !(await this.host.request(`m${earlier.toString(16)},1`)).startsWith('E');
    const base = isThere ? earlier : (this.base as bigint);
    if (this.space.hasSeveralMemories) this.watchedMemories.set(watchpoint, base);
    return base;
  }

  private async watch(watchpoint: string): Promise<string> {
    const named = `Z${watchpoint}`;
    const given = addressIn(named);
    const address = (await this.isWidened(given)) ? given % GUEST_SPACE : given;
    const packet = this.isGuest(address) ? withAddress(named, address + (await this.memoryToWatch(watchpoint))) : named;
    const reply = await this.host.request(packet);
    if (reply === OK) this.watchpoints.set(watchpoint, packet.slice(1));
    return reply;
  }

  private unwatch(watchpoint: string): string | Promise<string> {
    const inserted = this.watchpoints.get(watchpoint) ?? watchpoint;
    this.watchpoints.delete(watchpoint);
    return this.host.request(`z${inserted}`);
  }

  private async resume(packet: string): Promise<string> {
    this.announcedAtThisStop = this.isAbroad = false;
    for (const named of this.watchedMemories.keys())
      if (!this.watchpoints.has(named)) this.watchedMemories.delete(named);
    if (/^v(Run|Attach)/.test(packet)) this.forget();
    const reply = await this.host.request(packet);
    if (/^([WX]|T05exec:)/.test(reply)) this.forget();
    return reply.replace(WATCH_HIT, (digits) => this.watchedAddress(BigInt(`0x${digits}`)).toString(16));
  }

  /** The address of a hit, in the space in which GDB set the watchpoint. */
  private watchedAddress(hit: bigint): bigint {
    const startOf = (watchpoint: string): bigint => BigInt(`0x${watchpoint.split(',')[1]}`);
    for (const [named, inserted] of this.watchpoints) {
      const offset = hit - startOf(inserted);
      if (offset < 0 || offset >= BigInt(`0x${named.split(',')[2]}`)) continue;
      this.base = this.watchedMemories.get(named) ?? this.base;
      return startOf(named) + offset;
    }
    return hit;
  }

  private forget(): void {
    this.base = undefined;
    this.watchpoints.clear();
    this.lastMemories.clear();
    if (this.space.convertsImages) this.images = new ConvertedImages(this.host);
  }
}
