// A JIT image in the host form is shown to GDB as a copy in the guest form, at an address that no process has.
import { ENTRY } from '../../jit/register.js';
import { isElf } from '../../read/elf/codec.js';
import { guestFormOf } from '../guest-form/convert.js';
import { JIT_ENTRY_SIZE } from './image-window.js';
import { FAILED, type Stub } from './packets.js';

const FIRST_ADDRESS = 2 ** 50;
const ROOM = 2 ** 32;
const CHUNK = 2 ** 16;

export class ConvertedImages {
  /** Each has `ROOM`. GDB reads parts of an image late, so a copy stays until its entry is used for another. */
  private readonly copies: (Buffer | undefined)[] = [];
  private readonly indexByEntry = new Map<number, number>();

  constructor(private readonly host: Stub) {}

  /** The reply to a read, if it is of a copy. */
  read(address: number, length: number): string | undefined {
    const index = Math.floor((address - FIRST_ADDRESS) / ROOM);
    if (index < 0 || index >= this.copies.length) return undefined;
    return this.copies[index]?.toString('hex', address % ROOM, (address % ROOM) + length) || FAILED;
  }

  /** `reply` is what was read at `address`. If that is an entry of the JIT's list, this points it at the copy. */
  async redirect(address: number, reply: string): Promise<string> {
    if (reply.length !== 2 * JIT_ENTRY_SIZE || this.host.hasOnlyGuestForm?.()) return reply;
    const entry = Buffer.from(reply, 'hex');
    const [image, size] = [ENTRY.image, ENTRY.imageSize].map((at) => Number(entry.readBigUInt64LE(at)));
    if (!Number.isSafeInteger(image) || size >= ROOM || !isElf(await this.fetch(image, 8))) return reply;
    const copy = guestFormOf(await this.fetch(image, size), 'registered code');
    if (!copy) return reply;
    const earlier = this.indexByEntry.get(address);
    if (earlier !== undefined) this.copies[earlier] = undefined;
    this.indexByEntry.set(address, this.copies.length);
    entry.writeBigUInt64LE(BigInt(FIRST_ADDRESS + this.copies.length * ROOM), ENTRY.image);
    entry.writeBigUInt64LE(BigInt(copy.length), ENTRY.imageSize);
    this.copies.push(Buffer.from(copy.buffer, copy.byteOffset, copy.length));
    return entry.toString('hex');
  }

  /** As many of the bytes as can be read. */
  private async fetch(address: number, length: number): Promise<Buffer> {
    const parts: Buffer[] = [];
    for (let at = 0; at < length; at += CHUNK) {
      const size = Math.min(CHUNK, length - at);
      const reply = await this.host.request(`m${(address + at).toString(16)},${size.toString(16)}`);
      if (reply.length !== 2 * size) break;
      parts.push(Buffer.from(reply, 'hex'));
    }
    return Buffer.concat(parts);
  }
}
