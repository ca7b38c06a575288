// On an engine that only unwinds and exits at a trap, the program checks first, and stops while it is still there.
import type { ByteWriter } from '../../../../writer/bytes.js';
import { OP } from '../../../read/wasm/instructions.js';
import type { OperandStack } from '../../../read/wasm/operand-stack.js';
import { OPCODES } from '../../../wasm/assemble.js';
import { TRAP_KINDS } from '../../shared/machine/store.js';
import { TRAP } from '../../trap-kinds.js';
import type { Additions } from './additions.js';

const DIVISIONS = new Map(
  Object.entries(OPCODES).flatMap(([name, opcode]) => (/\.(div|rem)_/.test(name) ? [[opcode, name]] : [])),
);

/** By opcode, from `i32.trunc_f32_s` and from `i64.trunc_f32_s` on. */
const CONVERSIONS = new Map(
  (
    [
      [0xa8, 32],
      [0xae, 64],
    ] as const
  ).flatMap(([first, bits]) =>
    ['f32_s', 'f32_u', 'f64_s', 'f64_u'].map((from, at) => [first + at, { bits, from }] as const),
  ),
);
const PROMOTE = '#bb';

const trap = (kind: string): string => `i32.const ${TRAP_KINDS.indexOf(kind)} call $trap`;

function checkedDivision(added: Additions, name: string): number {
  const type = name.slice(0, 3);
  const lowest = 1n << BigInt(Number(type.slice(1)) - 1);
  const overflow = `local.get 0 ${type}.const ${lowest} ${type}.eq local.get 1 ${type}.const -1 ${type}.eq i32.and`;
  return added.func(
    name,
    `${type} ${type} -> ${type}`,
    '',
    `local.get 1 ${type}.eqz if ${trap(TRAP.divisionByZero)} end
     ${name.endsWith('div_s') ? `${overflow} if ${trap(TRAP.overflow)} end` : ''}
     local.get 0 local.get 1 ${name}`,
  );
}

const float = (value: number): string =>
  `i64.const ${new BigInt64Array(Float64Array.of(value).buffer)[0]} f64.reinterpret_i64`;

/** Gives its argument back. */
function checkedFloat(added: Additions, { bits, from }: { bits: number; from: string }): number {
  const [type, isSigned] = [from.slice(0, 3), from.endsWith('s')];
  const above = 2 ** (bits - Number(isSigned));
  // The next `f64` below -2^63 is 2,048 away.
  const below = isSigned ? -above - (bits === 64 ? 2048 : 1) : -1;
  const value = `local.get 0 ${type === 'f32' ? PROMOTE : ''}`;
  return added.func(
    `i${bits}.trunc_${from}`,
    `${type} -> ${type}`,
    '',
    `${value} ${value} f64.ne if ${trap(TRAP.conversion)} end
     ${value} ${float(below)} f64.le ${value} ${float(above)} f64.ge i32.or if ${trap(TRAP.overflow)} end
     local.get 0`,
  );
}

/** Gives its argument back. A callee of the wrong type cannot be foreseen. */
function checkedCallee(added: Additions, table: number): number {
  const type = added.module.tables[table].is64 ? 'i64' : 'i32';
  return added.func(
    `callee${table}`,
    `${type} -> ${type}`,
    '',
    `local.get 0 table.size ${table} ${type}.ge_u if ${trap(TRAP.table)}
     else local.get 0 table.get ${table} ref.is_null if ${trap(TRAP.nullCall)} end end
     local.get 0`,
  );
}

/** Writes the check for an instruction that may trap. Says whether that has taken the instruction's place. */
export function foresee(out: ByteWriter, { instruction }: OperandStack, added: Additions): boolean {
  const { opcode, second } = instruction;
  const division = DIVISIONS.get(opcode);
  const conversion = CONVERSIONS.get(opcode);
  if (division) out.u8(OP.call).uleb(checkedDivision(added, division));
  else if (conversion) out.u8(OP.call).uleb(checkedFloat(added, conversion));
  else if (opcode === OP.unreachable) added.assemble(out, trap(TRAP.unreachable));
  else if (opcode === OP.callIndirect) out.u8(OP.call).uleb(checkedCallee(added, second));
  return division !== undefined;
}
