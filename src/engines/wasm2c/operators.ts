import { type InstructionReader, OP } from '../../read/wasm/instructions.js';
import type { WasmModule } from '../../read/wasm/module.js';

const FIRST_ACCESS = 0x28;
export const ACCESSORS =
  `i32_load i64_load f32_load f64_load i32_load8_s i32_load8_u i32_load16_s i32_load16_u i64_load8_s
  i64_load8_u i64_load16_s i64_load16_u i64_load32_s i64_load32_u i32_store i64_store f32_store f64_store i32_store8
  i32_store16 i64_store8 i64_store16 i64_store32`.split(/\s+/);
const ACCESS = /(\w+?)(?:_shared)?(?:_default32)?\(&?instance->(\w+), \(u64\)\(\w+\)(?: \+ (\d+))?/;
const MEMBER = /instance->(\w+)/;

/** All of a statement that does not tell its operator: slots, widths, unsigned casts and punctuation. */
const NOISE = /\b(?:var|w2c)_\w+|\(u\d+\)|[(), ;]|(?<=[sI])(?:32|64)_?|& \d+/g;
const INTEGER_TESTS = '=! === =!= =s<s =< =s>s => =s<=s =<= =s>=s =>=';
const FLOAT_TESTS = '=== =!= =< => =<= =>=';
const INTEGER_ARITHMETIC = `=ICLZ =ICTZ =IPOPCNT += -= *= =IDIV_S =DIV_U =IREM_S =REM_U &= |= ^= <<= =s>> >>= =IROTL
  =IROTR`;
const FLOAT_ARITHMETIC = '+= -= *= /= =FMIN =FMAX';

/** What is left of the common operators' statements, in runs keyed by the first opcode. */
const SHAPES: Record<number, string> = {
  69: `${INTEGER_TESTS} ${INTEGER_TESTS} ${FLOAT_TESTS} ${FLOAT_TESTS} ${INTEGER_ARITHMETIC} ${INTEGER_ARITHMETIC}`,
  146: FLOAT_ARITHMETIC,
  160: FLOAT_ARITHMETIC,
};
const LAST_NUMERIC = 0xc4;

/** Pairs indices with C names as they are met. */
export class Names extends Map<number, string> {
  /** Whether `name` is what the index has been called so far. */
  agree(index: number, name: string | undefined): boolean {
    if (name === undefined) return false;
    if (!this.has(index)) this.set(index, name);
    return this.get(index) === name;
  }
}

/** Checks that a statement is the translation of a plain instruction, and learns the instance's members on the way. */
export class Operators {
  readonly memories = new Names();
  readonly globals = new Names();
  private readonly shapes = new Names();
  /** Statements repeat endlessly, so each is checked once. */
  private readonly checked = new Map<string, number>();
  private readonly code: DataView;

  constructor({ code }: WasmModule) {
    this.code = new DataView(code.buffer, code.byteOffset, code.length);
    for (const [first, run] of Object.entries(SHAPES)) {
      for (const [i, shape] of run.split(/\s+/).entries()) this.shapes.set(Number(first) + i, shape);
    }
  }

  agree(instruction: InstructionReader, text: string): boolean {
    const { opcode, immediate } = instruction;
    if (opcode === OP.globalGet || opcode === OP.globalSet)
      return this.globals.agree(immediate, MEMBER.exec(text)?.[1]);
    if (opcode >= FIRST_ACCESS && opcode < OP.memorySize) return this.agreeOnAccess(instruction, text);
    if (opcode >= OP.i32Const && opcode <= OP.f64Const) return this.agreeOnConstant(instruction, text);
    if (opcode < OP.i32Const || opcode > LAST_NUMERIC || this.checked.get(text) === opcode) return true;
    this.checked.set(text, opcode);
    return this.shapes.agree(opcode, text.replace(NOISE, ''));
  }

  private agreeOnAccess({ opcode, immediate, second }: InstructionReader, text: string): boolean {
    const [, accessor, memory, offset = '0'] = ACCESS.exec(text) ?? [];
    const isSame = accessor === ACCESSORS[opcode - FIRST_ACCESS] && Number(offset) === immediate;
    return isSame && this.memories.agree(second, memory);
  }

  private agreeOnConstant({ opcode, immediate, offset }: InstructionReader, text: string): boolean {
    const literal = text.slice(text.indexOf('=') + 1);
    if (opcode === OP.i32Const) return Number.parseInt(literal, 10) === immediate >>> 0;
    if (opcode === OP.i64Const) {
      const digits = /\d+(?=ull)/.exec(literal)?.[0];
      return digits !== undefined && Number(BigInt.asIntN(64, BigInt(digits))) === immediate;
    }
    const isSingle = opcode === OP.f32Const;
    const value = isSingle ? this.code.getFloat32(offset + 1, true) : this.code.getFloat64(offset + 1, true);
    const written = Number.parseFloat(literal);
    return Number.isFinite(value) ? (isSingle ? Math.fround(written) : written) === value : Number.isNaN(written);
  }
}
