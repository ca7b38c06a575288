// How GDB passes arguments and takes results on x86-64: the System V psABI, section 3.2.3, as its `amd64-tdep.c` reads it.
import { isPinned, leavesOf, type Passing, type Resolve, sizeOf } from '../../../transform/source/c-abi.js';
import { isAggregateTag } from '../../../transform/source/types.js';
import { DW_AT, DW_ATE, DW_TAG } from '../../read/dwarf/constants.js';
import type { Entry } from '../../read/dwarf/entry.js';
import { Refusal } from './refusal.js';

type Class = 'integer' | 'sse' | undefined;
/** The class of each eight bytes of a value that goes in registers. */
export type Classes = Class[] | 'memory';

const WORD = 8;
/** GDB leaves this much below the stack pointer alone (section 3.2.2). */
export const RED_ZONE = 128;
const LARGEST_IN_REGISTERS = 16;
/** GDB's numbers for them. */
export const REGISTER = {
  rax: 0,
  rcx: 2,
  rdx: 3,
  rsi: 4,
  rdi: 5,
  rbp: 6,
  rsp: 7,
  r8: 8,
  r9: 9,
  r13: 13,
  r14: 14,
  rip: 16,
  xmm0: 40,
};
const { rax, rcx, rdx, rsi, rdi, r8, r9, xmm0 } = REGISTER;
const xmm = (count: number): number[] => Array.from({ length: count }, (_, number) => xmm0 + number);
const argumentRegisters = () => ({ integer: [rdi, rsi, rdx, rcx, r8, r9], sse: xmm(8) });
export const resultRegisters = () => ({ integer: [rax, rdx], sse: xmm(2) });

/** Where the vector registers start among all of them, in bytes. */
const FIRST_VECTOR = 276;

/** Reads those registers in the reply to a `g` packet. */
export function registersIn(hex: string): (number: number) => Buffer {
  const bytes = Buffer.from(hex, 'hex');
  return (number) => {
    const at = number < xmm0 ? WORD * number : FIRST_VECTOR + 2 * WORD * (number - xmm0);
    return bytes.subarray(at, at + WORD);
  };
}

const merge = (a: Class, b: Class): Class => (a === 'integer' || b === 'integer' ? 'integer' : (a ?? b));

function classifyScalar(type: Entry, size: number): Classes {
  const encoding = type.number(DW_AT.encoding);
  if (encoding === DW_ATE.complex_float) return size > LARGEST_IN_REGISTERS ? 'memory' : Array(size / WORD).fill('sse');
  // A pointer to a method is an array of two numbers.
  if (size > WORD) return type.tag === DW_TAG.ptr_to_member_type ? ['integer', 'integer'] : 'memory';
  return [encoding === DW_ATE.float ? 'sse' : 'integer'];
}

function classify(type: Entry, resolve: Resolve): Classes {
  const size = sizeOf(type);
  const isArray = type.tag === DW_TAG.array_type;
  if (!isArray && !isAggregateTag(type.tag)) return classifyScalar(type, size);
  if (size > LARGEST_IN_REGISTERS || isPinned(type)) return 'memory';
  if (isArray) {
    const element = classify(resolve(type.type) as Entry, resolve);
    return element === 'memory' ? element : [element[0], element[1] ?? element[0]].slice(0, Math.ceil(size / WORD));
  }
  const leaves = leavesOf(type, resolve);
  if (!leaves) throw new Refusal(`it is not certain how GDB passes a ${type.name ?? 'structure'}`);
  const classes: Class[] = [undefined, undefined];
  for (const leaf of leaves) {
    const own = classify(leaf.type, resolve);
    if (own === 'memory' || (!leaf.isBitField && leaf.offset % alignmentOf(leaf.type, resolve) !== 0)) return 'memory';
    const word = Math.floor(leaf.offset / WORD);
    classes[word] = merge(classes[word], own[0]);
    const straddles = !leaf.isBitField && leaf.size <= WORD && leaf.offset + leaf.size > WORD;
    if (word === 0) classes[1] = merge(classes[1], straddles ? own[0] : own[1]);
  }
  return classes.slice(0, Math.ceil(size / WORD));
}

function alignmentOf(type: Entry, resolve: Resolve): number {
  if (type.tag === DW_TAG.array_type) return alignmentOf(resolve(type.type) as Entry, resolve);
  if (isAggregateTag(type.tag))
    return Math.max(1, ...(leavesOf(type, resolve) ?? []).map((leaf) => alignmentOf(leaf.type, resolve)));
  const isPair =
    type.number(DW_AT.encoding) === DW_ATE.complex_float ||
    (sizeOf(type) > type.unit.addressSize && type.tag === DW_TAG.ptr_to_member_type);
  return sizeOf(type) / (isPair ? 2 : 1);
}

export const classesOf = ({ type, parts = [] }: Passing, resolve: Resolve): Classes =>
  type ? classify(type, resolve) : parts.map((part) => (part.type[0] === 'f' ? 'sse' : 'integer'));

/** Takes a call's arguments in order, from the registers and the stack as GDB has left them. */
export class HostArguments {
  private readonly free = argumentRegisters();

  constructor(
    private readonly register: (number: number) => Buffer,
    /** From just above the return address. */
    private stack: Buffer,
  ) {}

  take(classes: Classes, size: number): Buffer {
    const count = (kind: Class): number => (classes === 'memory' ? 0 : classes.filter((own) => own === kind).length);
    const [integers, floats] = [count('integer'), count('sse')];
    const fits = integers <= this.free.integer.length && floats <= this.free.sse.length;
    if (classes === 'memory' || integers + floats === 0 || !fits) {
      const bytes = Buffer.from(this.stack.subarray(0, size));
      this.stack = this.stack.subarray(Math.ceil(size / WORD) * WORD);
      return bytes;
    }
    const word = (kind: Class): Buffer =>
      kind ? this.register(this.free[kind].shift() as number).subarray(0, WORD) : Buffer.alloc(WORD);
    return Buffer.concat(classes.map(word), size);
  }

  takeWord(): Buffer {
    return this.take(['integer'], WORD);
  }
}
