// Checks accesses against the end of the program's memory. The engine's own check is of no use: it comes too late for
// a stop, and lets through what reaches the store beyond that end.
import type { ByteWriter } from '../../../../writer/bytes.js';
import type { CodeOffset } from '../../../read/offsets.js';
import { InstructionReader, OP } from '../../../read/wasm/instructions.js';
import type { Body } from '../../../read/wasm/module.js';
import { IMMEDIATES, SHAPE } from '../../../read/wasm/opcodes.js';
import type { OperandStack } from '../../../read/wasm/operand-stack.js';
import type { ValueType } from '../../../read/wasm/types.js';
import { PAGE, TRAP_KINDS } from '../../shared/machine/store.js';
import { TRAP } from '../../trap-kinds.js';
import { type Additions, instructionText } from './additions.js';

/** Runs of instructions with consecutive opcodes, and how many bytes each touches (core specification, 5.4). */
const SIZE_RUNS: [first: number, sizes: number[]][] = [
  [0x28, [4, 8, 4, 8, 1, 1, 2, 2, 1, 1, 2, 2, 4, 4, 4, 8, 4, 8, 1, 2, 1, 2, 4]],
  [0xfd0000, [16, 8, 8, 8, 8, 8, 8, 1, 2, 4, 8, 16]],
  [0xfd0054, [1, 2, 4, 8, 1, 2, 4, 8, 4, 8]],
  [0xfe0000, [4, 4, 8]],
  [0xfe0010, Array(9).fill([4, 8, 1, 2, 1, 2, 4]).flat()],
];
const SIZES = new Map(SIZE_RUNS.flatMap(([first, sizes]) => sizes.map((size, at) => [first + at, size])));
const BULK = { init: 0xfc0008, copy: 0xfc000a, fill: 0xfc000b };
const NEW_ARMS: number[] = [OP.else, OP.catch, OP.catchAll, OP.end, OP.delegate];

/** Text that stops unless the bytes are there, and then has the engine trap. Both take texts that give an `i64`. */
const check = (start: string, length: string, shown: string): string =>
  `${start} ${length} i64.add global.get $base i64.extend_i32_u i64.gt_u if
     i32.const ${TRAP_KINDS.indexOf(TRAP.memory)} ${shown} call $trapAt i32.const -1 i32.load drop
   end`;
const wide = (local: number): string => `local.get ${local} i64.extend_i32_u`;

/** It takes an address and an offset, and gives the address back. */
function checkedAddress(added: Additions, size: number): number {
  const address = `${wide(0)} ${wide(1)} i64.add`;
  return added.func(
    `bounds${size}`,
    'i32 i32 -> i32',
    '',
    () => `${check(address, `i64.const ${size}`, address)} local.get 0`,
  );
}

/** The bytes up to `reach` from a local's value are there, for the rest of the block at this nesting. */
interface Proof {
  reach: number;
  nesting: number;
}

/** One function's checks. Memory never shrinks, so most are spared: above all those within its frame. */
export class Bounds {
  /** By slot of the operand stack, if it is known to hold a local's present value or a constant. */
  private readonly origins: ({ local: number } | { constant: number } | undefined)[] = [];
  private readonly proofs = new Map<number, Proof>();
  private readonly lastWrites = new Map<number, CodeOffset>();
  private readonly spares = new Map<string, number>();

  /** `locals` is added to. */
  constructor(
    private readonly added: Additions,
    body: Body,
    private readonly locals: ValueType[],
  ) {
    for (const reader = new InstructionReader(added.module, body); reader.next(); )
      if (reader.opcode === OP.localSet || reader.opcode === OP.localTee)
        this.lastWrites.set(reader.immediate, reader.offset);
  }

  /** Writes the check for the current instruction. Says whether that has taken the instruction's place. */
  write(out: ByteWriter, stack: OperandStack): boolean {
    const { opcode, row, immediate, second } = stack.instruction;
    if (SHAPE[row] === IMMEDIATES.memory || SHAPE[row] === IMMEDIATES.memoryLane) {
      if (second === 0) this.checkAccess(out, stack);
      return false;
    }
    const writes =
      opcode === BULK.init ? second === 0 : (opcode === BULK.copy || opcode === BULK.fill) && immediate === 0;
    const reads = opcode === BULK.copy && second === 0;
    if (!writes && !reads) return false;
    const bytes = instructionText(this.added, stack.instruction);
    const checks = [writes && 0, reads && 1].map((at) =>
      at === false ? '' : check(wide(at), wide(2), 'i64.const -1'),
    );
    const text = `${checks.join('\n')} local.get 0 local.get 1 local.get 2 ${bytes}`;
    out.u8(OP.call).uleb(this.added.func(`bulk.${bytes.slice(1)}`, 'i32 i32 i32 ->', '', text));
    return true;
  }

  /** Is called after each instruction. */
  follow({ instruction: { opcode, immediate, offset }, depth, pops, nesting, reachable }: OperandStack): void {
    const { origins, proofs } = this;
    origins.length = Math.min(origins.length, Math.max(0, depth - pops));
    if (opcode === OP.localSet || opcode === OP.localTee) {
      proofs.delete(immediate);
      for (const [slot, origin] of origins.entries())
        if (origin && 'local' in origin && origin.local === immediate) origins[slot] = undefined;
    }
    if (opcode === OP.loop || NEW_ARMS.includes(opcode)) {
      origins.length = 0;
      for (const [local, proof] of proofs) {
        const holds = opcode === OP.loop ? (this.lastWrites.get(local) ?? 0) < offset : proof.nesting < nesting;
        if (!holds) proofs.delete(local);
      }
    }
    if (!reachable) return;
    if (opcode === OP.localGet || opcode === OP.localTee) origins[depth - pops] = { local: immediate };
    else if (opcode === OP.i32Const) origins[depth] = { constant: immediate >>> 0 };
  }

  private checkAccess(
    out: ByteWriter,
    { instruction: { opcode, immediate }, depth, pops, types, nesting }: OperandStack,
  ): void {
    const size = SIZES.get(opcode) as number;
    const reach = immediate + size;
    const origin = this.origins[depth - pops];
    if (origin && 'constant' in origin && origin.constant + reach <= this.added.module.memories[0].min * PAGE) return;
    if (origin && 'local' in origin) {
      const proof = this.proofs.get(origin.local);
      if (proof && proof.reach >= reach) return;
      // One from an outer block lasts longer.
      if (!proof || proof.nesting === nesting) this.proofs.set(origin.local, { reach, nesting });
    }
    const above = types.slice(depth - pops + 1, depth).map((type, position) => this.spare(type, position));
    for (const local of above.toReversed()) out.u8(OP.localSet).uleb(local);
    out
      .u8(OP.i32Const)
      .sleb(immediate | 0)
      .u8(OP.call)
      .uleb(checkedAddress(this.added, size));
    for (const local of above) out.u8(OP.localGet).uleb(local);
  }

  private spare(type: ValueType, position: number): number {
    const local = this.spares.get(type + position) ?? this.locals.push(type) - 1;
    this.spares.set(type + position, local);
    return local;
  }
}
