// What the server and one instance of a module say to each other. At a stop the guest sends the store's status, and
// then serves requests until one is `resume`. The server never asks for bytes that do not exist.

export const REQUEST = {
  resume: 0,
  /** Is answered by the bytes. */
  read: 1,
  /** Is followed by the bytes, and has no answer. */
  write: 2,
  /** Asks a guest that runs, waits or idles to stop soon. One that has stopped ignores it. */
  summon: 3,
} as const;
export const SPACE = { memory: 0, store: 1 } as const;

/** A byte each for `op` and `space`, two of zero, 4 for `length` and 8 for `address`. */
export const REQUEST_SIZE = 16;

export interface Request {
  op: number;
  space: number;
  length: number;
  address: number;
}

export function encodeRequest({
  op,
  space = 0,
  length = 0,
  address = 0,
}: Partial<Request> & { op: number }): Uint8Array {
  const view = new DataView(new ArrayBuffer(REQUEST_SIZE));
  view.setUint8(0, op);
  view.setUint8(1, space);
  view.setUint32(4, length, true);
  view.setBigUint64(8, BigInt(address), true);
  return new Uint8Array(view.buffer);
}

export function decodeRequest(bytes: Uint8Array): Request {
  const view = new DataView(bytes.buffer, bytes.byteOffset, REQUEST_SIZE);
  return {
    op: bytes[0],
    space: bytes[1],
    length: view.getUint32(4, true),
    address: Number(view.getBigUint64(8, true)),
  };
}

/** Bytes that arrive in any chunks, and leave in given lengths. */
export class ByteQueue {
  length = 0;
  private readonly chunks: Uint8Array[] = [];

  push(chunk: Uint8Array): void {
    this.chunks.push(chunk);
    this.length += chunk.length;
  }

  /** `count` is at most `length`. */
  take(count: number): Uint8Array {
    const bytes = new Uint8Array(count);
    for (let filled = 0; filled < count; ) {
      const part = this.chunks[0].subarray(0, count - filled);
      bytes.set(part, filled);
      filled += part.length;
      if (part.length === this.chunks[0].length) this.chunks.shift();
      else this.chunks[0] = this.chunks[0].subarray(part.length);
    }
    this.length -= count;
    return bytes;
  }
}
