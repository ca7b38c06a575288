import { BorrowedMemory } from '../calls/borrowed-memory.js';
import { CallSite } from '../calls/call-site.js';
import { type CallDetails, GdbCall, word } from '../calls/gdb-call.js';
import type { Guests } from '../calls/guests.js';
import { RED_ZONE, REGISTER, registersIn } from '../calls/host-convention.js';
import { Refusal } from '../calls/refusal.js';
import { FAILED, fromHex, OK, type Stub, toHex } from './packets.js';

/** The GDB script's news that GDB is about to set up a call. The reply is a refusal, or `OK`. */
const CALL = 'qredwarf.Call:';
/** Its request for borrowed memory. */
const ROOM = 'qredwarf.Room:';

interface Announcement extends CallDetails {
  /** In hexadecimal: a function's entry, or its slot in the table. */
  address: string;
  /** GDB calls that for room for a value of its own. Where the guest cannot answer, borrowed memory does. */
  isMalloc: boolean;
}

interface Announced {
  /** The thread's, as GDB spells it. */
  id: string;
  target: bigint;
  /** Absent if borrowed memory is the answer. */
  call?: GdbCall;
}

const ACCESS = /^([mM])([\da-f]+),([\da-f]+):?(.*)$/s;
const SET_STACK_POINTER = `P${REGISTER.rsp}=`;
const STOP_REGISTERS = [REGISTER.rip, REGISTER.rsp, REGISTER.rbp, REGISTER.r13, REGISTER.r14];
const GUEST_SPACE = 2 ** 32;
const HOST_POINTER_SIZE = 8;
const LARGEST_TABLE = 2 ** 12;
const LARGEST_FRAME = 2 ** 23;
const BREAKPOINT = Buffer.of(0xcc);

const number = (hex: string): number => Number.parseInt(hex, 16);
const littleEndian = (hex: string): bigint => Buffer.from(hex, 'hex').readBigUInt64LE();
const tidOf = (id: string): number => number(id.replace(/^.*\./, ''));

/** Makes GDB's calls of functions reach the guest's, in front of `GuestMemory`. docs/calls.md tells how. */
export class Calls implements Stub {
  private readonly borrowed = new BorrowedMemory();
  /** Outermost first. */
  private running: GdbCall[] = [];
  /** GDB's last two reads, as far as they were of a host pointer's size. */
  private reads: { address: bigint; value: bigint }[] = [];
  /** Calls that GDB is setting up. It makes others meanwhile, to copy the arguments. */
  private readonly announced: Announced[] = [];
  /** Whether the latest call was announced and can be made, and GDB has yet to begin setting it up. */
  private mayBegin = false;

  constructor(
    private readonly host: Stub,
    private readonly guests: Guests,
  ) {}

  interrupt(): void {
    this.host.interrupt();
  }

  close(): void {
    this.host.close();
  }

  request(packet: string): string | Promise<string> {
    if (packet.startsWith(CALL)) return this.announce(JSON.parse(fromHex(packet.slice(CALL.length))));
    if (packet.startsWith(ROOM)) return this.borrowed.allocate(number(packet.slice(ROOM.length))).toString(16);
    if (packet.startsWith('vCont;') && this.announced.length + this.running.length > 0) return this.resume(packet);
    if (/^v(Run|Attach|Kill)/.test(packet)) this.running = [];
    if (this.running.length > 0 && packet.startsWith(SET_STACK_POINTER))
      return this.setStackPointer(Number(littleEndian(packet.slice(SET_STACK_POINTER.length))), packet);
    const [, verb, digits, size, data] = ACCESS.exec(packet) ?? [];
    if (!verb) return this.host.request(packet);
    if (verb === 'M') return this.write(number(digits), Buffer.from(data, 'hex'), packet);
    if (this.borrowed.holds(number(digits))) return this.borrowed.view(number(digits), number(size)).toString('hex');
    if (number(size) === HOST_POINTER_SIZE) return this.readPointer(digits, packet);
    if (number(digits) < GUEST_SPACE) this.reads = [];
    return this.host.request(packet);
  }

  private write(address: number, bytes: Buffer, packet: string): string | Promise<string> {
    if (address >= GUEST_SPACE && bytes.equals(BREAKPOINT)) return this.begin(address, packet);
    if (this.borrowed.holds(address)) return bytes.copy(this.borrowed.view(address, bytes.length)) ? OK : FAILED;
    for (let at = 0; address < GUEST_SPACE && at + 4 <= bytes.length; at += 4) {
      if (!this.borrowed.holds(bytes.readUInt32LE(at))) continue;
      throw new Error('the program cannot keep a pointer to this value, which exists only in the debugger');
    }
    return this.host.request(packet);
  }

  /** No script can stop a call. But GDB begins one with a breakpoint below the stack, and gives up if that write fails. */
  private async begin(address: number, packet: string): Promise<string> {
    const below = Number(registersIn(await this.host.request('g'))(REGISTER.rsp).readBigUInt64LE()) - address;
    if (below <= RED_ZONE || below > LARGEST_FRAME) return this.host.request(packet);
    const { mayBegin } = this;
    this.mayBegin = false;
    return mayBegin ? this.host.request(packet) : FAILED;
  }

  private async readPointer(digits: string, packet: string): Promise<string> {
    const reply = await this.host.request(packet);
    const value = reply.length === 2 * HOST_POINTER_SIZE ? littleEndian(reply) : 0n;
    this.reads = [...this.reads.slice(-1), { address: BigInt(`0x${digits}`), value }];
    return reply;
  }

  /**
   * GDB takes a virtual table and its slots to have the host's pointers, so what it then calls is no function. Its last
   * two reads tell the object and the slot.
   */
  private virtualCall(target: bigint): { object: number; position: number } | undefined {
    const [table, slot] = this.reads;
    if (slot?.value !== target || table.value === 0n) return undefined;
    const position = Number(slot.address - table.value) / HOST_POINTER_SIZE;
    const isSlot = Number.isInteger(position) && position >= 0 && position < LARGEST_TABLE;
    return isSlot ? { object: Number(table.address), position } : undefined;
  }

  /** GDB ends a call that has not returned by putting the registers back. */
  private async setStackPointer(value: number, packet: string): Promise<string> {
    const tid = tidOf(await this.host.request('qC'));
    const ended = this.running.filter((call) => call.tid === tid && value > call.hostStack);
    ended.find((call) => call.isOnStack)?.abandon();
    this.running = this.running.filter((call) => !ended.includes(call));
    return this.host.request(packet);
  }

  private async setRegisters(values: [number, Buffer][]): Promise<void> {
    for (const [register, bytes] of values)
      await this.host.request(`P${register.toString(16)}=${bytes.toString('hex')}`);
  }

  private async announce(announcement: Announcement): Promise<string> {
    const id = (await this.host.request('qC')).slice('QC'.length);
    const register = registersIn(await this.host.request('g'));
    const [pc, sp, fp, r13, r14] = STOP_REGISTERS.map((own) => register(own).readBigUInt64LE());
    const thread = { tid: tidOf(id), pc: Number(pc), sp: Number(sp), fp: Number(fp), r13, r14 };
    const target = BigInt(`0x${announcement.address}`);
    const announced: Announced = { id, target };
    let name = 'the function';
    try {
      // In Rust, `malloc` is GDB's own idea.
      if (!announcement.isMalloc || announcement.language !== 'rust') {
        const site = new CallSite(this.guests, thread);
        const index = this.calleeAt(target, site);
        name = site.guest.nameOf(index);
        announced.call = new GdbCall(site, index, announcement, this.borrowed);
      }
    } catch (error) {
      this.mayBegin = false;
      if (!announcement.isMalloc) return toHex(`cannot call ${name}: ${(error as Error).message}`);
    }
    this.mayBegin = true;
    this.announced.push(announced);
    return OK;
  }

  private calleeAt(target: bigint, site: CallSite): number {
    const direct = site.loaded.functionAt(Number(target));
    if (direct !== undefined) return direct;
    const method = this.virtualCall(target);
    if (method) return site.virtualFunction(method.object, method.position);
    if (target < GUEST_SPACE) return site.functionInSlot(Number(target));
    throw new Refusal('it is not in the module that the thread is stopped in');
  }

  /** Starts the call that GDB has just set up, if any. Gives the stop with which to answer if that fails. */
  private async start(): Promise<string | undefined> {
    const register = registersIn(await this.host.request('g'));
    const [pc, sp, fp] = STOP_REGISTERS.map((own) => register(own).readBigUInt64LE());
    // An error in an argument leaves an announcement behind. GDB's frame for a call has both pointers at its top.
    const position = sp === fp ? this.announced.findLastIndex(({ target }) => target === pc) : -1;
    const [{ id, call }] = this.announced.splice(Math.max(position, 0));
    if (position < 0) return undefined;
    if (!call) {
      const room = this.borrowed.allocate(Number(register(REGISTER.rdi).readBigUInt64LE()));
      const returnAddress = Buffer.from(await this.host.request(`m${sp.toString(16)},${HOST_POINTER_SIZE}`), 'hex');
      await this.setRegisters([
        [REGISTER.rax, word(room)],
        [REGISTER.rip, returnAddress],
      ]);
      return undefined;
    }
    try {
      await this.setRegisters(call.start(register));
      this.running.push(call);
      return undefined;
    } catch (error) {
      console.error(`redwarf: cannot make the call: ${(error as Error).message}`);
      // After a stop that it did not expect, GDB puts the registers back.
      return `T00thread:${id};`;
    }
  }

  private async resume(packet: string): Promise<string> {
    const failure = this.announced.length > 0 && (await this.start());
    const stop = failure || (await this.host.request(packet));
    if (/^[WX]/.test(stop)) this.running = [];
    const fields = new Map(
      stop
        .slice('T00'.length)
        .split(';')
        .map((field) => field.split(':') as [string, string]),
    );
    const [pc, sp] = STOP_REGISTERS.map((own) =>
      Number(littleEndian(fields.get(own.toString(16)) ?? word(0).toString('hex'))),
    );
    const tid = tidOf(fields.get('thread') ?? '');
    const call = this.running.findLast((own) => own.tid === tid && own.returnAddress === pc);
    // An exception or `longjmp` leaves a call without returning.
    this.running = this.running.filter((own) => own !== call && (own.tid !== tid || own.hostStack > sp));
    if (!call) return stop;
    await this.setRegisters(call.finish());
    // GDB then asks for the registers again.
    return stop.replace(/(?<=^T..|;)[\da-f]+:[\da-f]+;/g, '');
  }
}
