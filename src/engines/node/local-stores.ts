import type { ByteWriter } from '../../../writer/bytes.js';
import { OP } from '../../read/wasm/instructions.js';
import type { WasmModule } from '../../read/wasm/module.js';
import type { ValueType } from '../../read/wasm/types.js';

/** Liftoff stores every local in its frame slot before a loop, and reads it from there until it is next set. */
const EMPTY_LOOP = [OP.loop, 0x40, OP.end];
/** For each loop, Liftoff keeps a record of every local until the function is done. This many take about 25 MB. */
const MOST_RECORDS = 1_000_000;
const MEMORY_FILL = [0xfc, 11, 0];
const ZERO = { i32: [OP.i32Const, 0], i64: [OP.i64Const, 0] };
const OR = { i32: 0x72, i64: 0x84 };

/** Writes code that does nothing, but after which Liftoff has one function's locals in their frame slots. */
export class LocalStores {
  private records = 0;

  constructor(
    private readonly module: WasmModule,
    private readonly locals: ValueType[],
    private readonly out: ByteWriter,
  ) {}

  all(): void {
    this.records += this.locals.length;
    this.out.bytes(EMPTY_LOOP);
  }

  /** The call behind `memory.fill` is slower than a loop, but leaves no records. It stores registers, not constants. */
  only(changed: number[]): void {
    const [memory] = this.module.memories;
    if (this.records < MOST_RECORDS || !memory) {
      this.all();
      return;
    }
    const { out } = this;
    for (const local of changed) {
      const type = this.locals[local];
      if (type !== 'i32' && type !== 'i64') continue;
      out.u8(OP.localGet).uleb(local).bytes(ZERO[type]).u8(OR[type]).u8(OP.localSet).uleb(local);
    }
    const zero = memory.is64 ? ZERO.i64 : ZERO.i32;
    out.bytes([...zero, ...ZERO.i32, ...zero, ...MEMORY_FILL]);
  }
}
