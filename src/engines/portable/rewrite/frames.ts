// The routines that every function calls on entry and on exit. A callee saves the registers that it uses.
import { ARMED, COUNT_BITS, recordSize, SWITCHED_STACKS, TRAP_KINDS } from '../../shared/machine/store.js';
import type { Additions } from './additions.js';
import type { Store } from './stores.js';

export const MOST_REGISTERS = 2048;

/** Functions share the routines for a few counts: 0, 1, 2, 3, 4, 6, 8, 12, 16, 24 and so on. */
export function roundedCount(count: number): number {
  const step = 2 ** Math.max(0, Math.floor(Math.log2(count)) - 1);
  return Math.ceil(count / step) * step;
}

const NUMBER = `global.get $frame i32.const ${COUNT_BITS} i32.shr_u`;

/** Sets `armed` for the current function. */
export const ARM = `
  global.get $fuel i32.const 31 i32.shr_u global.set $armed
  global.get $mask ${NUMBER} i64.extend_i32_u i64.shr_u i32.wrap_i64 i32.const 1 i32.and if call $armExactly end`;

const CALLER = 'global.get $pc i64.extend_i32_u global.get $frame i64.extend_i32_u i64.const 32 i64.shl i64.or';
const BACK_TO_CALLER = `local.get $at global.set $top
  local.get $caller i32.wrap_i64 global.set $pc
  local.get $caller i64.const 32 i64.shr_u i32.wrap_i64 global.set $frame`;
const SPEND_FUEL = 'global.get $fuel i32.const 1 i32.sub global.set $fuel';

/** Closes the short ways while any function may have to stop. The debugger may have changed the records that are there. */
export const SET_FLOOR = 'global.get $top i32.const -1 global.get $mask i64.eqz select global.set $floor';
export const SET_GATE = 'global.get $limit i32.const 0 global.get $mask i64.eqz select global.set $gate';

/** The text that starts and ends a function, and the locals that it names. */
export interface FrameCode {
  locals: [name: string, type: 'i32' | 'i64'][];
  entry: string;
  exit: string;
}

export class Frames {
  private readonly globals: number[] = [];
  private readonly counts = new Set<number>([0]);

  constructor(
    private readonly added: Additions,
    private readonly store: Store,
  ) {}

  get registerCount(): number {
    return Math.max(...this.counts);
  }

  /** Its global's index. */
  register(number: number): number {
    // They have to be neighbours, in order.
    while (this.globals.length <= number) this.globals.push(this.added.global(`r${this.globals.length}`, 'i64'));
    return this.globals[number];
  }

  /** It takes the function's number. */
  enter(count: number): number {
    this.counts.add(count);
    return this.added.func(`enter${count}`, '$number:i32 ->', '$at:i32', () => {
      const frame = `local.get $number i32.const ${COUNT_BITS} i32.shl i32.const ${count} i32.or`;
      const words = [CALLER, ...this.registers(count).map((register) => `global.get ${register}`)];
      return `global.get $top local.tee $at global.get $limit i32.gt_u if call $makeRoom end
        ${this.push(words, frame)} ${SPEND_FUEL} ${ARM}`;
    });
  }

  leave(count: number): number {
    return this.added.func(`leave${count}`, '->', '$at:i32 $caller:i64', () => {
      return `global.get $top i32.const ${recordSize(count)} i32.sub local.set $at
        ${this.store.get(['local.set $caller', ...this.registers(count).map((register) => `global.set ${register}`)])}
        global.get $frame global.set $returner
        ${BACK_TO_CALLER} ${SET_FLOOR} ${ARM}`;
    });
  }

  shared(count: number, number: number): FrameCode {
    return { locals: [], entry: `i32.const ${number} call ${this.enter(count)}`, exit: `call ${this.leave(count)}` };
  }

  /** While the debugger has no interest, this makes no call, and restores the registers from copies in locals. */
  inline(count: number, number: number): FrameCode {
    const registers = this.registers(count);
    const copies = registers.map((register): [string, 'i64'] => [`saved${register}`, 'i64']);
    const words = [`${CALLER} local.tee $caller`, ...registers.map((at) => `global.get ${at} local.tee $saved${at}`)];
    const shared = this.shared(count, number);
    return {
      locals: [['at', 'i32'], ['caller', 'i64'], ...copies],
      entry: `${SPEND_FUEL}
        global.get $top local.tee $at global.get $gate i32.ge_u global.get $fuel i32.const 31 i32.shr_u i32.or
        if ${shared.entry} i32.const 0 local.set $at
        else ${this.push(words, `i32.const ${number * 2 ** COUNT_BITS + count}`)} end`,
      exit: `local.get $at global.get $floor i32.lt_u
        if ${shared.exit}
        else ${registers.map((at) => `local.get $saved${at} global.set ${at}`).join(' ')} ${BACK_TO_CALLER} end`,
    };
  }

  /** The routines that need to know every count. */
  finish(): void {
    const { added, store } = this;
    const count = `global.get $frame i32.const ${2 ** COUNT_BITS - 1} i32.and local.set $count`;
    const leaves = [...this.counts].map((n) => `local.get $count i32.const ${n} i32.eq if call ${this.leave(n)} end`);
    added.func('leave', '->', '$count:i32', [count, ...leaves].join('\n'));
    // After an exception: leaves every function above the one whose record ends at `$end`.
    added.func(
      'unwind',
      '$end:i32 ->',
      '',
      `loop global.get $top local.get $end i32.gt_u if call $leave br 1 end end
       global.get $top local.get $end i32.ne if i32.const ${TRAP_KINDS.indexOf(SWITCHED_STACKS)} call $trap unreachable end`,
    );
    added.func(
      'armExactly',
      '->',
      '',
      `${NUMBER} i32.const ${ARMED.size - 1} i32.and ${store.address} ${store.access('i32.load8_u', ARMED.start)}
       global.get $mode i32.or global.get $armed i32.or global.set $armed`,
    );
  }

  /** The registers then hold zeros, as new locals do. */
  private push(words: string[], frame: string): string {
    const registers = this.registers(words.length - 1);
    return `${this.store.put(words)}
      local.get $at i32.const ${recordSize(registers.length)} i32.add global.set $top
      ${frame} global.set $frame i32.const 0 global.set $pc
      ${registers.map((register) => `i64.const 0 global.set ${register}`).join(' ')}`;
  }

  private registers(count: number): number[] {
    return Array.from({ length: count }, (_, number) => this.register(number));
  }
}
