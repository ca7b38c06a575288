import type { Duplex } from 'node:stream';
import { STATUS, STATUS_SIZE } from '../../engines/shared/machine/store.js';
import { ByteQueue, encodeRequest, REQUEST } from '../../engines/shared/machine/wire.js';

export type Status = Record<Exclude<keyof typeof STATUS, 'result' | 'address'>, number> & {
  result: Buffer;
  /** Of a trap, if the stub knows it. */
  address?: bigint;
};

/** A round trip can take milliseconds, so bytes are read in blocks of this size, and kept until the guest goes on. */
const BLOCK = 4096;

function readStatus(bytes: Buffer): Status {
  const [id, event, top, trap, memoryPages, returner] = [
    ...[STATUS.id, STATUS.event, STATUS.top, STATUS.trap, STATUS.memoryPages, STATUS.returner],
  ].map((at) => bytes.readUInt32LE(at));
  const address = bytes.readBigInt64LE(STATUS.address);
  const result = bytes.subarray(STATUS.result, STATUS.result + 16);
  return { id, event, top, trap, memoryPages, returner, result, address: address < 0n ? undefined : address };
}

/** The server's end of the wire to one instance. */
export class Guest {
  /** Absent while it runs. */
  status?: Status;
  private readonly received = new ByteQueue();
  private readonly reads: { length: number; resolve(bytes: Buffer): void; reject(error: Error): void }[] = [];
  private readonly blocks = new Map<string, Promise<Buffer>>();
  private isClosed = false;

  constructor(
    private readonly link: Duplex,
    private readonly listener: { onStop(): void; onClose(): void },
  ) {
    link.on('data', (chunk) => this.receive(chunk));
    // A broken link also closes.
    link.on('error', () => {});
    link.once('end', () => link.destroy());
    link.once('close', () => {
      this.isClosed = true;
      this.status = undefined;
      for (const { reject } of this.reads.splice(0)) reject(new Error('the program has gone'));
      listener.onClose();
    });
  }

  /** Both spaces are made of whole blocks. The range must exist. */
  async read(space: number, address: number, length: number): Promise<Buffer> {
    const first = Math.floor(address / BLOCK);
    const count = Math.ceil((address + length) / BLOCK) - first;
    const blocks = await Promise.all(Array.from({ length: count }, (_, at) => this.block(space, first + at)));
    return Buffer.concat(blocks).subarray(address % BLOCK, (address % BLOCK) + length);
  }

  write(space: number, address: number, bytes: Uint8Array): void {
    for (let block = Math.floor(address / BLOCK); block * BLOCK < address + bytes.length; block++)
      this.blocks.delete(`${space} ${block}`);
    this.send(Buffer.concat([encodeRequest({ op: REQUEST.write, space, address, length: bytes.length }), bytes]));
  }

  /** Another thread may have changed the memory. */
  forget(): void {
    this.blocks.clear();
  }

  resume(): void {
    this.status = undefined;
    this.forget();
    this.send(encodeRequest({ op: REQUEST.resume }));
  }

  summon(): void {
    this.send(encodeRequest({ op: REQUEST.summon }));
  }

  close(): void {
    this.link.end();
  }

  /** What is sent in one turn of the event loop goes together. */
  private send(bytes: Uint8Array): void {
    if (!this.link.writableCorked) {
      this.link.cork();
      setImmediate(() => this.link.uncork());
    }
    this.link.write(bytes);
  }

  private block(space: number, number: number): Promise<Buffer> {
    const key = `${space} ${number}`;
    const block =
      this.blocks.get(key) ??
      new Promise<Buffer>((resolve, reject) => {
        if (this.isClosed) throw new Error('the program has gone');
        this.reads.push({ length: BLOCK, resolve, reject });
        this.send(encodeRequest({ op: REQUEST.read, space, address: number * BLOCK, length: BLOCK }));
      });
    this.blocks.set(key, block);
    return block;
  }

  private receive(chunk: Uint8Array): void {
    const { received, reads } = this;
    received.push(chunk);
    while (received.length >= (reads[0]?.length ?? STATUS_SIZE)) {
      const read = reads.shift();
      const bytes = Buffer.from(received.take(read?.length ?? STATUS_SIZE).buffer);
      if (read) read.resolve(bytes);
      else {
        this.status = readStatus(bytes);
        this.listener.onStop();
      }
    }
  }
}
