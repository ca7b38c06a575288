// Assembles the few routines that are added to a module, from flat WebAssembly text. wabt takes only whole modules,
// and takes longer to load than a rewrite does.
import type { ByteWriter } from '../../writer/bytes.js';
import type { ValueType } from '../read/wasm/types.js';

export const TYPE_CODE: Record<string, number> = { i32: 0x7f, i64: 0x7e, f32: 0x7d, f64: 0x7c, v128: 0x7b };
export const EMPTY_BLOCK = 0x40;

const integer = (type: string, names: string): string => names.replace(/\w+/g, `${type}.$&`);
const COMPARISONS = 'eqz eq ne lt_s lt_u gt_s gt_u le_s le_u ge_s ge_u';
const ARITHMETIC = 'clz ctz popcnt add sub mul div_s div_u rem_s rem_u and or xor shl shr_s shr_u rotl rotr';

/** Runs of instructions with consecutive opcodes (core specification, 5.4). */
const RUNS: [first: number, names: string][] = [
  [0x00, 'unreachable nop block loop if else'],
  [0x0b, 'end br br_if br_table return call call_indirect'],
  [0x1a, 'drop select'],
  [0x20, 'local.get local.set local.tee global.get global.set table.get'],
  [0x28, 'i32.load i64.load f32.load f64.load i32.load8_s i32.load8_u i32.load16_s i32.load16_u'],
  [0x36, 'i32.store i64.store f32.store f64.store i32.store8 i32.store16'],
  [0x3f, 'memory.size memory.grow i32.const i64.const'],
  [0x45, `${integer('i32', COMPARISONS)} ${integer('i64', COMPARISONS)}`],
  [0x5b, `${integer('f32', 'eq ne lt gt le ge')} ${integer('f64', 'eq ne lt gt le ge')}`],
  [0x67, `${integer('i32', ARITHMETIC)} ${integer('i64', ARITHMETIC)}`],
  [0xa7, 'i32.wrap_i64'],
  [0xac, 'i64.extend_i32_s i64.extend_i32_u'],
  [0xbc, 'i32.reinterpret_f32 i64.reinterpret_f64 f32.reinterpret_i32 f64.reinterpret_i64'],
  [0xd1, 'ref.is_null'],
  [0xfc000a, 'memory.copy memory.fill'],
  [0xfc0010, 'table.size'],
  [0xfd0012, 'i64x2.splat'],
  [0xfd001d, 'i64x2.extract_lane i64x2.replace_lane'],
];
export const OPCODES: Readonly<Record<string, number>> = Object.fromEntries(
  RUNS.flatMap(([first, names]) => names.split(' ').map((name, position) => [name, first + position])),
);

/** How many numbers or names follow. A memory's index may be left out. */
const OPERANDS: [RegExp, number][] = [
  [/^(br|br_if|call|(local|global|table)\.\w+|memory\.(size|grow|fill)|i64x2\.\w+_lane)$/, 1],
  [/^(call_indirect|memory\.copy)$/, 2],
];
const HAS_MEMORY_INDEX = 0x40;

/** Gives the index of a `$name`. */
export type Resolver = (space: 'function' | 'global' | 'local', name: string) => number;

export function writeOpcode(out: ByteWriter, opcode: number): ByteWriter {
  return opcode > 0xff ? out.u8(opcode >> 16).uleb(opcode & 0xffff) : out.u8(opcode);
}

/**
 * Blocks have no results, and labels are numbers. An access takes `offset=N` and `memory=N`. A word such as `#fe0102`
 * is bytes.
 */
export function assemble(out: ByteWriter, text: string, resolve: Resolver): ByteWriter {
  const words = text.replace(/;;.*/g, '').match(/\S+/g) ?? [];
  let at = 0;
  const option = (key: string): number => (words[at]?.startsWith(`${key}=`) ? Number(words[at++].split('=')[1]) : 0);
  const index = (name: string): number => {
    if (words[at]?.[0] !== '$') return /^\d/.test(words[at] ?? '') ? Number(words[at++]) : 0;
    return resolve(name === 'call' ? 'function' : (name.split('.')[0] as 'local'), words[at++].slice(1));
  };
  while (at < words.length) {
    const name = words[at++];
    if (name[0] === '#') {
      out.bytes(name.match(/\w\w/g)?.map((byte) => Number.parseInt(byte, 16)) ?? []);
      continue;
    }
    if (!(name in OPCODES)) throw new Error(`the assembler does not know ${name}`);
    writeOpcode(out, OPCODES[name]);
    if (/^(block|loop|if)$/.test(name)) out.u8(EMPTY_BLOCK);
    else if (name.endsWith('.const')) out.bigSleb(BigInt.asIntN(name === 'i32.const' ? 32 : 64, BigInt(words[at++])));
    else if (/\.(load|store)/.test(name)) {
      const [offset, memory] = [option('offset'), option('memory')];
      (memory ? out.u8(HAS_MEMORY_INDEX).uleb(memory) : out.u8(0)).uleb(offset);
    } else {
      const [, count = 0] = OPERANDS.find(([pattern]) => pattern.test(name)) ?? [];
      for (let left = count; left > 0; left--) out.uleb(index(name));
    }
  }
  return out;
}

/** Text that turns a number into its bits as an `i64`, and back. */
export const TO_BITS: Partial<Record<ValueType, string>> = {
  i32: 'i64.extend_i32_u',
  i64: '',
  f32: 'i32.reinterpret_f32 i64.extend_i32_u',
  f64: 'i64.reinterpret_f64',
};
export const FROM_BITS: Partial<Record<ValueType, string>> = {
  i32: 'i32.wrap_i64',
  i64: '',
  f32: 'i32.wrap_i64 f32.reinterpret_i32',
  f64: 'f64.reinterpret_i64',
};
