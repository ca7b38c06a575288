import { Cursor } from '../cursor.js';
import { hex } from '../errors.js';
import { DW_CFA } from './constants.js';

export type CfaRule = { register: number; offset: number } | { expression: Uint8Array };

/** How to find a register's value in the caller (DWARF 5, section 6.4.1). Offsets count from the CFA. */
export type RegisterRule =
  | { kind: 'undefined' | 'same' }
  | { kind: 'offset' | 'valueOffset'; offset: number }
  | { kind: 'register'; register: number }
  | { kind: 'expression' | 'valueExpression'; expression: Uint8Array };

export interface FrameRow {
  /** Bytes from the start of the code that the entry describes. */
  from: number;
  /** Absent until the instructions define it. */
  cfa?: CfaRule;
  /** By DWARF register number. Rows share a map while it does not change. */
  registers: ReadonlyMap<number, RegisterRule>;
}

/** What a CIE gives to its FDEs' instructions. */
export interface CommonInformation {
  codeAlignment: number;
  dataAlignment: number;
  returnAddressRegister: number;
  instructions: Cursor;
}

/** Every row holds its own rules, so their number is bounded. No ABI comes near. */
const MAX_RULES = 512;

class FrameMachine {
  readonly rows: FrameRow[] = [];
  row: FrameRow = { from: 0, registers: new Map() };
  initial: FrameRow['registers'] = new Map();
  private readonly remembered: FrameRow[] = [];

  constructor(
    private readonly cie: CommonInformation,
    private readonly readLocation: (cursor: Cursor) => number,
  ) {}

  run({ bytes, label, pos, end, input }: Cursor): void {
    const cursor = new Cursor(bytes, label, pos, end, input);
    while (!cursor.done) {
      const byte = cursor.u8();
      const low = byte & 0x3f;
      if (byte >= DW_CFA.restore) this.setRule(low, this.initial.get(low));
      else if (byte >= DW_CFA.offset) this.setRule(low, this.readRule(DW_CFA.offset_extended, cursor));
      else if (byte >= DW_CFA.advance_loc) this.moveTo(this.row.from + low * this.cie.codeAlignment);
      else this.step(byte, cursor);
      if (this.row.registers.size > MAX_RULES) cursor.fail(`a frame has rules for more than ${MAX_RULES} registers`);
    }
  }

  private step(opcode: number, cursor: Cursor): void {
    const { from } = this.row;
    if (opcode === DW_CFA.nop || opcode === DW_CFA.AARCH64_negate_ra_state) return;
    if (opcode === DW_CFA.GNU_args_size) cursor.uleb();
    else if (opcode === DW_CFA.set_loc) this.moveTo(this.readLocation(cursor));
    else if (opcode <= DW_CFA.advance_loc4) {
      this.moveTo(from + cursor.uint(1 << (opcode - DW_CFA.advance_loc1)) * this.cie.codeAlignment);
    } else if (opcode === DW_CFA.remember_state) this.remembered.push({ ...this.row });
    else if (opcode === DW_CFA.restore_state) {
      this.row = { ...(this.remembered.pop() ?? cursor.fail('there is no remembered state to restore')), from };
    } else {
      const cfa = this.readCfa(opcode, cursor);
      if (cfa) this.row.cfa = cfa;
      else if (opcode > DW_CFA.val_expression)
        cursor.fail(`unknown call frame instruction ${hex(opcode)}`, cursor.pos - 1);
      else {
        const register = cursor.uleb();
        this.setRule(
          register,
          opcode === DW_CFA.restore_extended ? this.initial.get(register) : this.readRule(opcode, cursor),
        );
      }
    }
  }

  private readCfa(opcode: number, cursor: Cursor): CfaRule | undefined {
    const { cfa } = this.row;
    const old = cfa && 'register' in cfa ? cfa : { register: 0, offset: 0 };
    switch (opcode) {
      case DW_CFA.def_cfa:
        return { register: cursor.uleb(), offset: cursor.uleb() };
      case DW_CFA.def_cfa_sf:
        return { register: cursor.uleb(), offset: this.factored(cursor.sleb()) };
      case DW_CFA.def_cfa_register:
        return { ...old, register: cursor.uleb() };
      case DW_CFA.def_cfa_offset:
        return { ...old, offset: cursor.uleb() };
      case DW_CFA.def_cfa_offset_sf:
        return { ...old, offset: this.factored(cursor.sleb()) };
      case DW_CFA.def_cfa_expression:
        return { expression: cursor.take(cursor.uleb()) };
      default:
        return undefined;
    }
  }

  private readRule(opcode: number, cursor: Cursor): RegisterRule {
    switch (opcode) {
      case DW_CFA.offset_extended:
        return { kind: 'offset', offset: this.factored(cursor.uleb()) };
      case DW_CFA.offset_extended_sf:
        return { kind: 'offset', offset: this.factored(cursor.sleb()) };
      case DW_CFA.val_offset:
        return { kind: 'valueOffset', offset: this.factored(cursor.uleb()) };
      case DW_CFA.val_offset_sf:
        return { kind: 'valueOffset', offset: this.factored(cursor.sleb()) };
      case DW_CFA.register:
        return { kind: 'register', register: cursor.uleb() };
      case DW_CFA.expression:
        return { kind: 'expression', expression: cursor.take(cursor.uleb()) };
      case DW_CFA.val_expression:
        return { kind: 'valueExpression', expression: cursor.take(cursor.uleb()) };
      default:
        return { kind: opcode === DW_CFA.same_value ? 'same' : 'undefined' };
    }
  }

  /** Adding zero turns -0 into 0. */
  private factored(offset: number): number {
    return offset * this.cie.dataAlignment + 0;
  }

  private setRule(register: number, rule: RegisterRule | undefined): void {
    const registers = new Map(this.row.registers);
    if (rule) registers.set(register, rule);
    else registers.delete(register);
    this.row.registers = registers;
  }

  private moveTo(from: number): void {
    if (from === this.row.from) return;
    this.rows.push(this.row);
    this.row = { ...this.row, from };
  }
}

/** Runs a CIE's instructions and then an FDE's. `readLocation` reads the operand of `DW_CFA_set_loc` as a row's `from`. */
export function runFrameProgram(
  cie: CommonInformation,
  instructions: Cursor,
  readLocation: (cursor: Cursor) => number,
): FrameRow[] {
  const machine = new FrameMachine(cie, readLocation);
  machine.run(cie.instructions);
  machine.initial = machine.row.registers;
  machine.run(instructions);
  return [...machine.rows, machine.row];
}
