// Turns a call that GDB has set up, by the host's convention and on the host's stack, into one of the guest's.
import { isPinned, type Part, type Passing, type Signature } from '../../../transform/source/c-abi.js';
import { isWideNumber } from '../../../transform/source/results.js';
import { isPointerTag } from '../../../transform/source/types.js';
import { DW_TAG } from '../../read/dwarf/constants.js';
import type { BlockLayout } from './block.js';
import type { Allocation, BorrowedMemory } from './borrowed-memory.js';
import { type CallSite, readHost, STACK_ALIGNMENT, writeHost } from './call-site.js';
import { type Classes, classesOf, HostArguments, RED_ZONE, REGISTER, resultRegisters } from './host-convention.js';
import { Refusal } from './refusal.js';

/** What a variable argument is to the guest. A `word` is a pointer or a `long`. */
export type ArgumentKind = 'int' | 'word' | 'long long' | 'double' | 'long double' | 'other';

/** What the GDB script says of a call. */
export interface CallDetails {
  /** Those of all the arguments but `this`, if the script has seen them. */
  kinds: ArgumentKind[] | null;
  language: string;
}

const WORD = 8;
const NO_ROOM = 'it needs room on a stack in linear memory, and the module has none left';
const alignDown = (address: number): number => address - (address % STACK_ALIGNMENT);
const unsigned = (bytes: Buffer): number => Number(Buffer.concat([bytes], WORD).readBigUInt64LE());
export const word = (number: number): Buffer => Buffer.from(BigUint64Array.of(BigInt(number)).buffer);

function extended(bytes: Buffer, { offset, size, isSigned }: Part): Buffer {
  const own = bytes.subarray(offset, offset + size);
  if (size >= 4) return own;
  return Buffer.from(Int32Array.of(isSigned ? own.readIntLE(0, size) : own.readUIntLE(0, size)).buffer);
}

export class GdbCall {
  /** Where the function returns to, and the stack pointer that GDB set. */
  returnAddress = 0;
  hostStack = 0;
  private readonly signature: Signature;
  private readonly layout: BlockLayout;
  private readonly variableKinds: Exclude<ArgumentKind, 'other'>[];
  private readonly resultClasses: Classes;
  private readonly parameterClasses: Classes[];
  private blockAddress = 0;
  /** What GDB has put on the host's stack. Its temporaries are there, so the guest gets a copy, at `mirror`. */
  private frame: Buffer = Buffer.alloc(0);
  private mirror = 0;
  private readonly copies = new Map<number, Allocation>();
  private stackPointer?: { address: number; bytes: Buffer };
  /** The guest's stack is free below this. */
  private free: number;
  private resultAddress = 0;

  /** Comes before GDB sets the call up, and throws a `Refusal` if it cannot be made. */
  constructor(
    private readonly site: CallSite,
    index: number,
    private readonly details: CallDetails,
    private readonly borrowed: BorrowedMemory,
  ) {
    const { guest } = site;
    this.layout = site.block(index);
    this.signature = guest.signature(index);
    this.free = site.freeStack;
    const { result, parameters, isVariadic } = this.signature;
    this.resultClasses = classesOf(result, guest.resolve);
    this.parameterClasses = parameters.map((passing) => classesOf(passing, guest.resolve));
    const pinned = [result, ...parameters].find(({ type }) => type && isPinned(type));
    if (pinned && details.language !== 'c++') throw new Refusal(`GDB copies a ${pinned.type?.name} only in C++`);
    if (isWideNumber(result.type)) throw new Refusal('GDB would misread its result, which has 128 bits');
    const kinds = isVariadic ? details.kinds?.slice(guest.explicitParameters(index)) : [];
    if (!kinds) throw new Refusal('it takes variable arguments, whose types are known only in a call by a name');
    if (!kinds.every((kind) => kind !== 'other'))
      throw new Refusal('a variable argument must be a number or a pointer');
    // GDB takes the buffer for one more parameter, and converts an argument to its type.
    if (!guest.isDescribed(index) && isVariadic && kinds[0] !== 'int' && kinds[0] !== 'word')
      throw new Refusal('it has no debug information, so its first variable argument must be an int or a pointer');
    if (!isVariadic && !guest.isDescribed(index) && (details.kinds?.length ?? 0) > parameters.length)
      throw new Refusal('it has no debug information, so it cannot take variable arguments');
    this.variableKinds = kinds;
  }

  get tid(): number {
    return this.site.thread.tid;
  }

  /** Comes when GDB has set the call up. Gives the registers with which to start the gate. */
  start(register: (number: number) => Buffer): [number, Buffer][] {
    const { tid, site, layout } = this;
    const { guest, stackPointer } = site;
    this.hostStack = unsigned(register(REGISTER.rsp));
    this.frame = readHost(tid, this.hostStack, alignDown(site.thread.sp) - RED_ZONE - this.hostStack);
    this.returnAddress = unsigned(this.frame.subarray(0, WORD));
    this.mirror = this.free - this.frame.length;
    this.free = alignDown(this.mirror);
    if (this.free > 0) this.write(this.mirror, this.frame);
    this.passArguments(new HostArguments(register, this.frame.subarray(WORD)));

    this.blockAddress = alignDown(this.hostStack - layout.bytes.length);
    const gateStack = this.blockAddress - WORD;
    writeHost(tid, gateStack, Buffer.concat([word(this.returnAddress), layout.bytes]));
    if (stackPointer !== undefined) {
      if (this.free <= 0) throw new Refusal(NO_ROOM);
      this.stackPointer = { address: stackPointer, bytes: readHost(tid, stackPointer, guest.pointerSize) };
      writeHost(tid, stackPointer, word(this.free).subarray(0, guest.pointerSize));
    }
    return [
      [REGISTER.rsp, word(gateStack)],
      [REGISTER.rdi, word(this.blockAddress)],
      [REGISTER.rip, word(site.gate)],
    ];
  }

  /** Whether nothing has overwritten the gate's frame, as would happen after an exception has left it. */
  get isOnStack(): boolean {
    return unsigned(readHost(this.tid, this.blockAddress - WORD, WORD)) === this.returnAddress;
  }

  /** Gives the guest's stack back. */
  abandon(): void {
    if (this.stackPointer) writeHost(this.tid, this.stackPointer.address, this.stackPointer.bytes);
  }

  /** After the gate has returned. Gives the registers in which GDB expects the result. */
  finish(): [number, Buffer][] {
    const { resultClasses, layout, tid } = this;
    const { size, parts } = layout.result;
    const result = parts ? Buffer.alloc(size) : this.read(this.resultAddress, size);
    for (const part of parts ?? []) readHost(tid, this.blockAddress + part.at, part.size).copy(result, part.offset);
    if (this.mirror > 0) {
      if (resultClasses === 'memory') this.write(this.resultAddress, this.returned(result));
      writeHost(tid, this.hostStack, this.read(this.mirror, this.frame.length));
    }
    for (const [address, { bytes }] of this.copies) this.read(address, bytes.length).copy(bytes);
    this.abandon();
    const free = resultRegisters();
    const words = Buffer.concat([this.returned(result)], 2 * WORD);
    return (resultClasses === 'memory' ? [] : resultClasses).flatMap((kind, position): [number, Buffer][] => {
      const bytes = words.subarray(position * WORD, (position + 1) * WORD);
      return kind ? [[free[kind].shift() as number, Buffer.concat([bytes], kind === 'sse' ? 2 * WORD : WORD)]] : [];
    });
  }

  private passArguments(host: HostArguments): void {
    const { layout, signature } = this;
    if (this.resultClasses === 'memory') this.resultAddress = this.inMirror(unsigned(host.takeWord())) as number;
    else if (!layout.result.parts) this.resultAddress = this.push(Buffer.alloc(layout.result.size));
    if (!layout.result.parts) word(this.resultAddress).copy(layout.bytes, layout.result.at);
    for (const position of signature.parameters.keys()) this.pass(host, position);
    if (layout.bufferAt !== undefined) word(this.push(this.buffer(host))).copy(layout.bytes, layout.bufferAt);
  }

  private pass(host: HostArguments, position: number): void {
    const [passing, placed] = [this.signature.parameters[position], this.layout.parameters[position]];
    const { type, size } = passing;
    const { bytes: block } = this.layout;
    const { pointerSize } = this.site.guest;
    if (!placed.parts && placed.isPinned) {
      this.pointer(host.takeWord().subarray(0, pointerSize)).copy(block, placed.at);
      return;
    }
    const given = host.take(this.parameterClasses[position], size);
    if (this.details.language === 'rust') this.completeSlice(given, passing);
    const bytes = type && isPointerTag(type.tag) ? this.pointer(given) : this.withCopies(given);
    if (!placed.parts) word(this.push(bytes)).copy(block, placed.at);
    for (const part of placed.parts ?? []) extended(bytes, part).copy(block, part.at);
  }

  private completeSlice(bytes: Buffer, { type, size }: Passing): void {
    const isShort = type?.name?.startsWith('&') && size === WORD && bytes.readUInt32LE(4) === 0;
    if (isShort) bytes.writeUInt32LE(this.borrowed.lengthOfSlice(bytes.readUInt32LE(0)) ?? 0, 4);
  }

  private buffer(host: HostArguments): Buffer {
    const sizes = { int: 4, word: this.site.guest.pointerSize, 'long long': 8, double: 8, 'long double': 16 };
    let buffer = Buffer.alloc(0);
    for (const kind of this.variableKinds) {
      const size = sizes[kind];
      const bytes = host.take(size > WORD ? 'memory' : [kind === 'double' ? 'sse' : 'integer'], size);
      const padded = Buffer.concat([buffer], Math.ceil(buffer.length / size) * size);
      buffer = Buffer.concat([padded, kind === 'word' ? this.withCopies(bytes) : bytes]);
    }
    return buffer;
  }

  /** GDB cuts the address of a temporary down to the size of the guest's pointers. */
  private inMirror(address: number): number | undefined {
    const offset = Number(BigInt.asUintN(8 * this.site.guest.pointerSize, BigInt(address - this.hostStack)));
    if (offset >= this.frame.length) return undefined;
    if (this.mirror <= 0) throw new Refusal(NO_ROOM);
    return this.mirror + offset;
  }

  private pointer(bytes: Buffer): Buffer {
    const mirrored = this.inMirror(unsigned(bytes));
    return mirrored === undefined ? this.withCopies(bytes) : word(mirrored).subarray(0, bytes.length);
  }

  private mapPointers(bytes: Buffer, map: (address: number) => number | undefined): Buffer {
    const mapped = Buffer.from(bytes);
    for (let at = 0; at + 4 <= bytes.length; at += 4)
      mapped.writeUInt32LE(map(bytes.readUInt32LE(at)) ?? bytes.readUInt32LE(at), at);
    return mapped;
  }

  /** What points into borrowed memory gets a copy of its target on the guest's stack. */
  private withCopies(bytes: Buffer): Buffer {
    return this.mapPointers(bytes, (address) => {
      const target = this.borrowed.around(address);
      if (!target) return undefined;
      const copy = this.push(target.bytes);
      this.copies.set(copy, target);
      return copy + address - target.address;
    });
  }

  /** The reverse, for a result: those copies end with the call. */
  private returned(bytes: Buffer): Buffer {
    const { type } = this.signature.result;
    if (type?.tag === DW_TAG.base_type) return bytes;
    return this.mapPointers(bytes, (address) => {
      const [start, target] =
        [...this.copies].find(([at, { bytes }]) => at <= address && address <= at + bytes.length) ?? [];
      return target && target.address + address - (start as number);
    });
  }

  private push(bytes: Buffer): number {
    this.free = alignDown(this.free - bytes.length - 1);
    if (this.free <= 0) throw new Refusal(NO_ROOM);
    this.write(this.free, bytes);
    return this.free;
  }

  private read(address: number, size: number): Buffer {
    return readHost(this.tid, this.site.base + address, size);
  }

  private write(address: number, bytes: Buffer): void {
    writeHost(this.tid, this.site.base + address, bytes);
  }
}
