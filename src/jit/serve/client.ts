import { existsSync } from 'node:fs';
import { lowerBound } from '../../read/search.js';
import { type Address, isTraced } from '../native.js';
import type { Host } from '../session/host.js';

/** What a client says of itself. */
export interface Greeting {
  pid?: number;
  notify?: Address;
  descriptor?: Address;
  /** Memory that it has mapped and never uses. */
  spareAddress?: Address;
  spareSize?: number;
}

/** The process at the other end. It registers what it is told to. */
export class Client implements Host {
  private readonly freeNumbers: number[] = [];
  private imageCount = 0;
  /** The starts and ends of the spare memory's free stretches, in order. */
  private readonly free: Address[];
  private readonly pid: number | undefined;

  constructor(
    { pid, spareAddress = 0, spareSize = 0 }: Greeting,
    private readonly send: (verb: string, number: number, body?: Uint8Array) => void,
  ) {
    this.free = [spareAddress, spareAddress + spareSize];
    this.pid = pid !== undefined && existsSync(`/proc/${pid}/status`) ? pid : undefined;
  }

  /** Numbers are used again, so that a client can keep its images in an array. */
  register(elf: Uint8Array): { unregister(): void } {
    const number = this.freeNumbers.pop() ?? this.imageCount++;
    this.send('register', number, elf);
    return {
      unregister: () => {
        this.send('unregister', number);
        this.freeNumbers.push(number);
      },
    };
  }

  /** What is done for a debugger harms no process without one. */
  isDebugged(): boolean {
    return this.pid === undefined || isTraced(this.pid);
  }

  reserve(size: number): Address | undefined {
    const { free } = this;
    for (let at = 0; at < free.length; at += 2) {
      const start = free[at];
      if (free[at + 1] - start < size) continue;
      free[at] += size;
      if (free[at] === free[at + 1]) free.splice(at, 2);
      return start;
    }
    return undefined;
  }

  release(address: Address, size: number): void {
    // Where the stretch touches a free one, their common bound goes.
    for (const bound of [address, address + size]) {
      const at = lowerBound(this.free, bound);
      if (this.free[at] === bound) this.free.splice(at, 1);
      else this.free.splice(at, 0, bound);
    }
  }
}
