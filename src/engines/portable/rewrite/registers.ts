import type { ByteWriter } from '../../../../writer/bytes.js';
import { OP } from '../../../read/wasm/instructions.js';
import type { ValueType } from '../../../read/wasm/types.js';
import { FROM_BITS, OPCODES, TO_BITS } from '../../../wasm/assemble.js';
import type { Additions } from './additions.js';
import { type Frames, MOST_REGISTERS } from './frames.js';

const encoded = (texts: Partial<Record<ValueType, string>>): Record<string, number[]> =>
  Object.fromEntries(
    Object.entries(texts).map(([type, text]) => [type, text.match(/\S+/g)?.map((name) => OPCODES[name]) ?? []]),
  );
const [TO_BITS_CODE, FROM_BITS_CODE] = [TO_BITS, FROM_BITS].map(encoded);

/**
 * One function's described locals, which move to the machine's registers: globals of 64 bits. There a stop can reach
 * and change them, at no cost to each marker.
 */
export class Registers {
  count = 0;
  readonly ofLocal = new Map<number, number>();
  /** The locals that nobody assigns to from outside, so that reads can stay as they are. */
  private readonly mirrored = new Set<number>();

  constructor(
    private readonly added: Additions,
    private readonly frames: Frames,
    /** It may grow. */
    private readonly types: ValueType[],
  ) {}

  /** A reference gets none, nor does a local beyond the last register. */
  assign(local: number, isMirror: boolean = false): void {
    const type = this.types[local];
    const width = type === 'v128' ? 2 : 1;
    if (!type || type === 'ref' || this.ofLocal.has(local) || this.count + width > MOST_REGISTERS) return;
    this.ofLocal.set(local, this.count);
    this.count += width;
    if (isMirror) this.mirrored.add(local);
  }

  /** Writes what stands for `local.get`, `local.set` or `local.tee`. */
  access(out: ByteWriter, opcode: number, local: number): void {
    const register = this.ofLocal.get(local);
    const isMirror = this.mirrored.has(local);
    if (register === undefined || (isMirror && opcode === OP.localGet)) out.u8(opcode).uleb(local);
    else if (opcode === OP.localGet) this.load(out, local, register);
    else {
      if (isMirror) out.u8(OP.localTee).uleb(local);
      this.store(out, local, register);
      if (opcode === OP.localTee) this.access(out, OP.localGet, local);
    }
  }

  /** Takes the value on the operand stack. */
  store(out: ByteWriter, local: number, register: number): void {
    const type = this.types[local];
    if (type !== 'v128') {
      out.bytes(TO_BITS_CODE[type]).u8(OP.globalSet).uleb(this.frames.register(register));
      return;
    }
    const half = (lane: number): string =>
      `i64x2.extract_lane ${lane} global.set ${this.frames.register(register + lane)}`;
    this.added.assemble(out, `local.tee ${local} ${half(0)} local.get ${local} ${half(1)}`);
  }

  private load(out: ByteWriter, local: number, register: number): void {
    const type = this.types[local];
    out.u8(OP.globalGet).uleb(this.frames.register(register));
    if (type !== 'v128') out.bytes(FROM_BITS_CODE[type]);
    else this.added.assemble(out, `i64x2.splat global.get ${this.frames.register(register + 1)} i64x2.replace_lane 1`);
  }
}
