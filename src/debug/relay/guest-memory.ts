import { FAILED, OK, type Stub, UNSUPPORTED } from './packets.js';

/** A read at this plus a host address tells us that linear memory starts there. */
const ANNOUNCEMENT = 0xffff_0000_0000_0000n;
/** Every address below this belongs to the guest. */
const GUEST_SPACE = 1n << 32n;

const ACCESS = /^([mM]|[zZ][234],)([\da-f]+)(,.*)$/s;
const RESUME = /^(vCont;|vRun;|[cCsS])/;
const WATCH_HIT = /(?<=^T.*watch:)[\da-f]+/;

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

  /** Addresses below `nullSize` fail, as the first page does natively. */
  constructor(
    private readonly host: Stub,
    private readonly nullSize: number,
  ) {}

  interrupt(): void {
    this.host.interrupt();
  }

  close(): void {
    this.host.close();
  }

  request(packet: string): string | Promise<string> {
    if (RESUME.test(packet)) return this.resume(packet);
    // Declining these makes GDB use `m` and `M`.
    if (/^([xX]|qSearch:|qCRC:)/.test(packet)) return UNSUPPORTED;
    const [, verb, digits, rest] = ACCESS.exec(packet) ?? [];
    if (!verb) return this.host.request(packet);
    const address = BigInt(`0x${digits}`);
    if (verb === 'm' && rest === ',1' && address >= ANNOUNCEMENT) return this.announce(address - ANNOUNCEMENT);
    if (verb[0] === 'Z') return this.watch(packet.slice(1));
    if (verb[0] === 'z') return this.unwatch(packet.slice(1));
    return this.isGuest(address) ? this.access(packet, address) : this.host.request(packet);
  }

  private isGuest(address: bigint): boolean {
    return this.base !== undefined && address < GUEST_SPACE;
  }

  /** The packet, with a guest address in it replaced by the host's. */
  private translated(packet: string): string {
    const [, verb, digits, rest] = ACCESS.exec(packet) as string[];
    const address = BigInt(`0x${digits}`);
    return this.isGuest(address) ? `${verb}${(address + (this.base as bigint)).toString(16)}${rest}` : packet;
  }

  /** A host that is not position-independent lies among the guest's addresses. */
  private async access(packet: string, address: bigint): Promise<string> {
    if (address < this.nullSize) return FAILED;
    const forDebugger = packet[0] === 'm' && this.host.isDebuggerData?.(address);
    if (forDebugger && !this.announcedAtThisStop) return this.host.request(packet);
    const reply = await this.host.request(this.translated(packet));
    return forDebugger && reply.startsWith('E') ? this.host.request(packet) : reply;
  }

  private async announce(base: bigint): Promise<string> {
    // An engine that has no memory yet gives null.
    if (base < GUEST_SPACE) return FAILED;
    this.announcedAtThisStop = true;
    if (base !== this.base) {
      this.base = base;
      for (const watchpoint of [...this.watchpoints.keys()]) {
        await this.unwatch(watchpoint);
        await this.watch(watchpoint);
      }
    }
    return '00';
  }

  private async watch(watchpoint: string): Promise<string> {
    const packet = this.translated(`Z${watchpoint}`);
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
    this.announcedAtThisStop = false;
    if (packet.startsWith('vRun')) this.forget();
    const reply = await this.host.request(packet);
    if (/^([WX]|T05exec:)/.test(reply)) this.forget();
    return reply.replace(WATCH_HIT, (digits) => this.watchedAddress(BigInt(`0x${digits}`)).toString(16));
  }

  /** The address of a hit, in the space in which GDB set the watchpoint. */
  private watchedAddress(hit: bigint): bigint {
    const startOf = (watchpoint: string): bigint => BigInt(`0x${watchpoint.split(',')[1]}`);
    for (const [named, inserted] of this.watchpoints) {
      const offset = hit - startOf(inserted);
      if (offset >= 0 && offset < BigInt(`0x${named.split(',')[2]}`)) return startOf(named) + offset;
    }
    return hit;
  }

  private forget(): void {
    this.base = undefined;
    this.watchpoints.clear();
  }
}
