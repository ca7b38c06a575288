// Breakpoints and watchpoints, and what each guest's store has to say for them.
import { type MachineImage, PLACE } from '../../engines/shared/machine/machine.js';
import { ARMED, BREAKPOINTS, CONTROL, CONTROL_END, MODE, WATCHES, WORD } from '../../engines/shared/machine/store.js';
import { SPACE } from '../../engines/shared/machine/wire.js';
import type { Body } from '../../read/wasm/module.js';
import type { Guest } from './guest.js';
import type { Thread } from './thread.js';

export interface Action {
  step: boolean;
  /** A step goes on while the PC is in it. */
  range?: [from: number, to: number];
}

interface Watchpoint {
  address: number;
  length: number;
  /** In whose memory it lies. */
  thread: Thread;
  /** What was there when the program last went on. */
  old?: Buffer;
}

export const bodyAt = ({ module, code }: MachineImage, address: number): Body | undefined =>
  module.bodyAt(address - code);
export const numberOf = ({ module }: MachineImage, { index }: Body): number => index - module.importCounts.function + 1;

const wordsOf = ({ address, length }: Pick<Watchpoint, 'address' | 'length'>): number[] => {
  const first = address - (address % WORD);
  return Array.from({ length: Math.ceil((address + length - first) / WORD) }, (_, at) => first + WORD * at);
};

export class Points {
  readonly breakpoints = new Set<number>();
  private readonly watchpoints = new Map<string, Watchpoint>();
  /** The bytes that are set in each guest's tables. */
  private readonly marked = new WeakMap<Guest, Set<number>>();

  constructor(private readonly images: MachineImage[]) {}

  /** An instruction that has no marker cannot stop. */
  insertBreakpoint(address: number): boolean {
    const image = this.images.find((each) => bodyAt(each, address));
    if (image && image.layout.places[address - image.code] !== PLACE.marker) return false;
    this.breakpoints.add(address);
    return true;
  }

  insertWatchpoint(address: number, length: number, thread: Thread): boolean {
    const watchpoint = { address, length, thread };
    if ([...this.watchpoints.values(), watchpoint].flatMap(wordsOf).length > WATCHES.most) return false;
    this.watchpoints.set(`${address} ${length}`, watchpoint);
    return true;
  }

  removeWatchpoint(address: number, length: number): void {
    this.watchpoints.delete(`${address} ${length}`);
  }

  /** Notes what the watched bytes hold, before the program goes on. */
  async remember(threads: Thread[]): Promise<void> {
    for (const watchpoint of this.watchpoints.values()) {
      const reader = threads.find((thread) => thread.guest?.status && this.sees(thread, watchpoint));
      watchpoint.old ??= await reader?.read(watchpoint.address, watchpoint.length);
    }
  }

  /** The debugger has seen them as they are, and may change them. */
  forgetValues(): void {
    for (const watchpoint of this.watchpoints.values()) watchpoint.old = undefined;
  }

  /** The address of a watchpoint whose bytes have changed. */
  async changed(thread: Thread): Promise<number | undefined> {
    for (const { address, length, old } of this.watchedBy(thread)) {
      const isLive = !thread.owns(address) || thread.frameAt(address);
      if (old && isLive && !old.equals(await thread.read(address, length))) return address;
    }
    return undefined;
  }

  /** Tells a guest where to stop next. `control` may have a call in it already. */
  prepare(thread: Thread, { step, range }: Action, fuel: number, control: Buffer = Buffer.alloc(CONTROL_END)): void {
    const { image } = thread;
    const guest = thread.guest as Guest;
    const watched = this.watchedBy(thread);
    const inMemory = watched.filter(({ address }) => !thread.owns(address));
    const entries = inMemory.flatMap((watchpoint) => this.entriesFor(watchpoint));
    // Only its own function writes to a frame's register.
    const owners = watched.flatMap(({ address }) => thread.frameAt(address)?.pc ?? []);
    const mask = this.markTables(guest, image, [
      ...this.breakpoints,
      ...owners.flatMap((pc) => this.markersAround(image, pc)),
    ]);
    const mode = (step ? MODE.steps : 0) | (entries.length > 0 ? MODE.watches : 0);
    const body = range && bodyAt(image, range[0]);
    control.writeBigInt64LE(mode ? -1n : BigInt.asIntN(64, mask), CONTROL.mask);
    control.writeUInt32LE(fuel, CONTROL.fuel);
    control.writeUInt32LE(mode, CONTROL.mode);
    control.writeUInt32LE(entries.length, CONTROL.watchCount);
    if (body) {
      control.writeUInt32LE(numberOf(image, body), CONTROL.stepFunction);
      control.writeUInt32LE(range[0] - image.code - body.start, CONTROL.stepFrom);
      control.writeUInt32LE(range[1] - image.code - body.start, CONTROL.stepTo);
    }
    if (entries.length > 0) guest.write(SPACE.store, WATCHES.start, Buffer.concat(entries));
    guest.write(SPACE.store, CONTROL.mask, control.subarray(CONTROL.mask));
  }

  private sees(thread: Thread, { address, thread: own }: Watchpoint): boolean {
    if (address >= thread.image.processor.stacks && address >= thread.memorySize) return thread.owns(address);
    return thread === own || (thread.image === own.image && thread.image.module.memories[0]?.shared === true);
  }

  private watchedBy(thread: Thread): Watchpoint[] {
    return [...this.watchpoints.values()].filter((watchpoint) => this.sees(thread, watchpoint));
  }

  private entriesFor({ address, length, old }: Watchpoint): Buffer[] {
    if (old?.length !== length) return [];
    return wordsOf({ address, length }).map((word) => {
      const entry = Buffer.alloc(WATCHES.size);
      entry.writeBigUInt64LE(BigInt(word));
      for (let at = Math.max(word, address); at < Math.min(word + WORD, address + length); at++) {
        entry[WORD + at - word] = 0xff;
        entry[2 * WORD + at - word] = old[at - address];
      }
      return entry;
    });
  }

  private markersAround(image: MachineImage, pc: number): number[] {
    const { start, end } = bodyAt(image, pc) as Body;
    const places = image.layout.places.subarray(start, end);
    return [...places.keys()].filter((at) => places[at] === PLACE.marker).map((at) => image.code + start + at);
  }

  /** Writes what has changed since the last time, and gives the mask. */
  private markTables(guest: Guest, image: MachineImage, addresses: number[]): bigint {
    const [before, wanted] = [this.marked.get(guest) ?? new Set<number>(), new Set<number>()];
    let mask = 0n;
    for (const address of addresses) {
      const body = bodyAt(image, address);
      if (!body) continue;
      const number = numberOf(image, body);
      wanted.add(ARMED.start + (number % ARMED.size));
      wanted.add(
        BREAKPOINTS.start + ((number * BREAKPOINTS.stride + address - image.code - body.start) % BREAKPOINTS.size),
      );
      mask |= 1n << BigInt(number % 64);
    }
    for (const at of new Set([...before, ...wanted]))
      if (before.has(at) !== wanted.has(at)) guest.write(SPACE.store, at, Uint8Array.of(Number(wanted.has(at))));
    this.marked.set(guest, wanted);
    return mask;
  }
}
