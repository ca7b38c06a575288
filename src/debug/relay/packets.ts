// GDB's remote serial protocol. A packet is a string with one character for each byte.
import type { Socket } from 'node:net';
import type { ModuleMemories } from '../../engines/shared/memory-record.js';

/** Answers GDB's packets. One that resumes the program is answered when it stops again. */
export interface Stub {
  request(packet: string): string | Promise<string>;
  /** Ctrl-C: makes the pending request finish. */
  interrupt(): void;
  close(): void;
  /** Whether the debugger reads this host address for itself: the code at the PC, the loader's and JIT's lists. */
  isDebuggerData?(address: bigint): boolean;
  /** Whether the program knows of the session, and so registers its code in the guest form. */
  hasOnlyGuestForm?(): boolean;
  /** Where the memory is of the module that has this record, for the current thread. */
  memoriesOf?(record: number): ModuleMemories;
}

export const OK = 'OK';
export const FAILED = 'E01';
export const UNSUPPORTED = '';
/** Before a thread's id: asks a stub to act out its next instruction, which needs no breakpoint to be lifted. */
export const ACT_OUT = 'qredwarf.ActOut:';

export const toHex = (text: string): string => Buffer.from(text).toString('hex');
export const fromHex = (hex: string): string => Buffer.from(hex, 'hex').toString();
export const hexByte = (value: number): string => value.toString(16).padStart(2, '0');

export function escapeBinary(data: Buffer): string {
  return data.toString('latin1').replace(/[#$}*]/g, (char) => `}${String.fromCharCode(char.charCodeAt(0) ^ 0x20)}`);
}

/** The part of `data` that a `qXfer` packet ending in `OFFSET,LENGTH` asks for. */
export function transferReply(packet: string, data: Buffer): string {
  const [offset, length] = packet
    .slice(packet.lastIndexOf(':') + 1)
    .split(',')
    .map((field) => Number.parseInt(field, 16));
  const end = offset + length;
  return (end < data.length ? 'm' : 'l') + escapeBinary(data.subarray(offset, end));
}

/** One end of a connection. The stream is reliable, so checksums are written but never checked. */
export class PacketStream {
  acknowledging = true;
  onPacket: (packet: string) => void = () => {};
  onInterrupt: () => void = () => {};
  private unread = '';

  constructor(private readonly socket: Socket) {
    socket.setEncoding('latin1').on('data', (text: string) => this.receive(text));
    // A broken connection also closes, which is what its owner watches.
    socket.on('error', () => {});
  }

  send(packet: string): void {
    let sum = 0;
    for (let i = 0; i < packet.length; i++) sum += packet.charCodeAt(i);
    this.socket.write(`$${packet}#${hexByte(sum & 0xff)}`, 'latin1');
  }

  private receive(text: string): void {
    this.unread += text;
    while (this.unread !== '') {
      const [first] = this.unread;
      if (first !== '$') {
        this.unread = this.unread.slice(1);
        if (first === '\x03') this.onInterrupt();
        continue;
      }
      const end = this.unread.indexOf('#');
      if (end < 0 || end + 3 > this.unread.length) return;
      const packet = this.unread.slice(1, end);
      this.unread = this.unread.slice(end + 3);
      if (this.acknowledging) this.socket.write('+');
      this.onPacket(packet);
    }
  }
}
