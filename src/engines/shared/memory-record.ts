// In an application, a global's location names its module, and the relay finds that module's memory. A location that
// read the frame instead would make GDB end a watchpoint with the frame. This file has both ends of that.
import { type Address, allocate, PAGE_SIZE, writeWord } from '../../jit/native.js';

/** The words of a record. Pairs of a start and an end of the module's code follow. */
const FIELD = { cell: 0, instanceData: 1, memoryStart: 2, contextSlot: 3, isShared: 4, rangeCount: 5, ranges: 6 };
const WORD = 8;
/** Functions of one code space lie closer than this. */
const CODE_GAP = 2 ** 16;
const MAX_FRAMES = 10_000;

export interface MemoryRoute {
  /** Three loads lead from here to the module's only instance, while it has one. */
  cell: Address;
  /** The field of an instance that holds its context, where they are not the same. */
  instanceData?: number;
  /** The field of a context that holds the memory's base. */
  memoryStart: number;
  /** Where a frame has its context, from the frame pointer. */
  contextSlot: number;
  isShared: boolean;
}

/** `code` is the module's, in order of address. */
export function writeMemoryRecord(route: MemoryRoute, code: { address: Address; size: number }[]): Address {
  const { cell, instanceData = 0, memoryStart, contextSlot, isShared } = route;
  const ranges: Address[] = [];
  for (const { address, size } of code) {
    if (address - ranges[ranges.length - 1] < CODE_GAP) ranges[ranges.length - 1] = address + size;
    else ranges.push(address, address + size);
  }
  const words = [cell, instanceData, memoryStart, contextSlot, Number(isShared), ranges.length / 2, ...ranges];
  // V8 puts code at random addresses. Near it, the record's address tells the application's processes apart too.
  const record = allocate(words.length * WORD, ranges[0] - 2 ** 32);
  for (const [index, word] of words.entries()) writeWord(record + index * WORD, word);
  return record;
}

/** A stopped process. */
export interface Stopped {
  /** As many of the bytes as can be read. */
  read(address: Address, length: number): Buffer;
  /** Nothing if the current thread belongs to another. */
  frame(): { pc: Address; fp: Address } | undefined;
}

export interface ModuleMemories {
  /** The memory of the module's only instance, or else those of its frames, innermost first. */
  own: Address[];
  /** The memory of the innermost frame, whichever module that is in. */
  current(): Address | undefined;
  /** Whether the module is one whose instances are threads. */
  isShared: boolean;
}

const wordIn = (bytes: Buffer, index: number): number =>
  bytes.length >= (index + 1) * WORD ? Number(bytes.readBigInt64LE(index * WORD)) : 0;

/** A breakpoint's condition asks this at each hit, so it reads no more than it must. */
export function findMemories(record: Address, { read, frame }: Stopped): ModuleMemories {
  const fields = read(record, FIELD.ranges * WORD);
  const field = (index: number): number => wordIn(fields, index);
  const follow = (address: Address, offset: number): Address =>
    address > 0 ? wordIn(read(address + offset, WORD), 0) : 0;
  const memoryOf = (context: Address): Address[] => {
    const base = follow(context, field(FIELD.memoryStart));
    return base >= 2 ** 32 && base % PAGE_SIZE === 0 && read(base, 1).length === 1 ? [base] : [];
  };
  const memoriesOfFrames = (): Address[] => {
    const bounds = Array.from({ length: 2 * field(FIELD.rangeCount) }, (_, i) =>
      follow(record, (FIELD.ranges + i) * WORD),
    );
    const found: Address[] = [];
    // V8 keeps a chain of frame pointers through all the code that it makes.
    for (let { pc = 0, fp = 0 } = frame() ?? {}, depth = 0; fp > 0 && depth < MAX_FRAMES; depth++) {
      const isOwn = bounds.some((start, index) => index % 2 === 0 && start <= pc && pc < bounds[index + 1]);
      if (isOwn) found.push(...memoryOf(follow(fp, field(FIELD.contextSlot))));
      [pc, fp] = [follow(fp, WORD), follow(fp, 0)];
    }
    return found;
  };
  const instance = follow(follow(follow(field(FIELD.cell), 0), 0), 0);
  const sole = memoryOf(field(FIELD.instanceData) ? follow(instance, field(FIELD.instanceData)) : instance);
  return {
    own: sole.length > 0 ? sole : memoriesOfFrames(),
    current: () => memoryOf(follow(frame()?.fp ?? 0, field(FIELD.contextSlot)))[0],
    isShared: field(FIELD.isShared) !== 0,
  };
}
