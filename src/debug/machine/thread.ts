import { type MachineImage, THREAD_SPACE } from '../../engines/shared/machine/machine.js';
import { EVENT, GLOBALS, PAGE, recordSize, stackStart, WORD } from '../../engines/shared/machine/store.js';
import { SPACE } from '../../engines/shared/machine/wire.js';
import { lowerBound } from '../../read/search.js';
import type { Call } from './calls.js';
import type { Guest } from './guest.js';
import { numberIn, type RegisterSet } from './registers.js';
import { showResult } from './results.js';
import { type Frame, readFrames } from './stack.js';

/** More threads share addresses, which GDB tells apart and LLDB does not. */
const THREAD_SPACES = 64;
/** At the top of a thread's addresses, for a result that the debugger looks for in memory. */
const RESULT_ROOM = 64;
/** Between its globals and the deepest stack. */
const KEPT_START = 0x10_0000;

/** Some bytes of the machine: in the guest, or else given here. */
type Stretch = { length: number } & ({ space: number; at: number } | { bytes: Buffer });

/** One instance as the debugger sees it: registers, and memory. While it runs or idles, it is in the host. */
export class Thread {
  guest?: Guest;
  /** The debugger has not heard that it has reached this place. */
  isFresh = false;
  frames: Frame[] = [];
  /** The debugger's calls that are under way, outermost first. */
  readonly calls: Call[] = [];
  /** The registers that the debugger has set since the stop, and those that hold results. */
  readonly changed = new Map<number, Buffer>();
  /** What the debugger has written to the stack outside the frames, by address, and the server for it. */
  readonly scratch = new Map<number, Buffer>();
  /** Its addresses start here, with its globals. */
  readonly base: number;
  readonly resultAddress: number;
  private readonly kept = new Map<number, Buffer>();
  private addresses: number[] = [];

  constructor(
    readonly id: number,
    public image: MachineImage,
    readonly registers: RegisterSet,
  ) {
    this.base = image.processor.stacks + THREAD_SPACE * ((id - 1) % THREAD_SPACES);
    this.resultAddress = this.base + THREAD_SPACE - RESULT_ROOM;
  }

  get memorySize(): number {
    return (this.guest?.status?.memoryPages ?? 0) * PAGE;
  }

  /** Where it really is, whatever the debugger has put in the registers. */
  get place(): { pc: number; sp: number } {
    const [frame] = this.frames;
    return { pc: frame?.pc ?? this.image.host, sp: frame?.address ?? this.resultAddress - WORD };
  }

  get pc(): number {
    return numberIn(this.register(this.registers.pc));
  }

  /** Reads the frames after a stop. */
  async load(): Promise<void> {
    const { guest, image, calls } = this;
    const status = guest?.status;
    const start = stackStart(image.layout.globals.length);
    const records = status ? await guest.read(SPACE.store, start, status.top - start) : Buffer.alloc(0);
    this.frames = readFrames(image, records, this.resultAddress - WORD, calls);
    this.addresses = this.frames.map(({ address }) => address);
    this.changed.clear();
    // An exception may have ended others.
    const [ended] = calls.splice(this.frames.filter(({ isCalled }) => isCalled).length);
    const hasEnded = status?.event === EVENT.returned || status?.event === EVENT.failed;
    if (calls.length === 0) this.scratch.clear();
    if (!hasEnded) this.kept.clear();
    if (status) await showResult(this, status, hasEnded ? ended : undefined);
  }

  /** Gives an address that has these bytes until the program goes on. */
  keep(bytes: Buffer): number {
    const [last, { length } = { length: 0 }] = [...this.kept].at(-1) ?? [this.base + KEPT_START];
    const address = last + WORD * Math.ceil(length / WORD + 1);
    this.kept.set(address, bytes);
    return address;
  }

  register(number: number): Buffer {
    const { registers } = this;
    const { pc, sp } = this.place;
    const own = { [registers.pc]: pc, [registers.sp]: sp, [registers.numberOf('bx')]: this.base }[number];
    // GDB knows the frame of its call by a register that it has set.
    const given =
      this.changed.get(number) ?? (own === undefined ? this.calls.at(-1)?.registers.get(number) : undefined);
    return Buffer.concat([given ?? registers.word(own ?? 0)], registers.all[number].size);
  }

  owns(address: number): boolean {
    return address >= this.base && address < this.base + THREAD_SPACE;
  }

  frameAt(address: number): Frame | undefined {
    const frame = this.frames[lowerBound(this.addresses, address + 1) - 1];
    return frame && address < frame.address + recordSize(frame.registers.length) ? frame : undefined;
  }

  /** As many of the bytes as there are. */
  async read(address: number, length: number): Promise<Buffer> {
    const parts = [...this.stretches(address, length)].map((stretch) =>
      'bytes' in stretch ? stretch.bytes : (this.guest as Guest).read(stretch.space, stretch.at, stretch.length),
    );
    return Buffer.concat(await Promise.all(parts));
  }

  /** Says whether all the bytes were there. */
  write(address: number, bytes: Buffer): boolean {
    if (this.owns(address) && address < this.place.sp && this.globalAt(address) === undefined) {
      this.scratch.set(address, bytes);
      return true;
    }
    const stretches = [...this.stretches(address, bytes.length)].filter((stretch) => 'space' in stretch);
    if (stretches.reduce((sum, { length }) => sum + length, 0) < bytes.length) return false;
    for (const { space, at, length } of stretches) {
      this.guest?.write(space, at, bytes.subarray(0, length));
      bytes = bytes.subarray(length);
    }
    return true;
  }

  private *stretches(address: number, length: number): Generator<Stretch> {
    for (const end = address + length; address < end; ) {
      const stretch = this.stretchAt(address);
      if (!stretch) return;
      stretch.length = Math.min(stretch.length, end - address);
      yield 'bytes' in stretch ? { ...stretch, bytes: stretch.bytes.subarray(0, stretch.length) } : stretch;
      address += stretch.length;
    }
  }

  /** Its offset among the copies of the program's globals. */
  private globalAt(address: number): number | undefined {
    const { globals, layout } = this.image;
    return [address - this.base, address - globals].find((at) => at >= 0 && at < GLOBALS.size * layout.globals.length);
  }

  private stretchAt(address: number): Stretch | undefined {
    const { stacks, wordSize } = this.image.processor;
    const given = (bytes: Buffer): Stretch => ({ bytes, length: bytes.length });
    const global = this.globalAt(address);
    if (global !== undefined && this.guest?.status)
      return { space: SPACE.store, at: GLOBALS.start + global, length: WORD - (global % WORD) };
    if (!this.owns(address)) {
      const end = address < stacks ? Math.min(this.memorySize, stacks) : this.memorySize;
      return address < end ? { space: SPACE.memory, at: address, length: end - address } : undefined;
    }
    const frame = this.frameAt(address);
    if (frame) {
      const [register, within] = [Math.floor((address - frame.address) / WORD), (address - frame.address) % WORD];
      if (register < frame.registers.length)
        return { space: SPACE.store, at: frame.registers[register] + within, length: WORD - within };
      return given(
        Buffer.concat([Buffer.alloc(WORD - wordSize), this.registers.word(frame.returnAddress)]).subarray(within),
      );
    }
    const [start, bytes] =
      [...this.scratch, ...this.kept].findLast(([at, { length }]) => at <= address && address < at + length) ?? [];
    return given(bytes?.subarray(address - (start as number)) ?? Buffer.alloc(1));
  }
}
