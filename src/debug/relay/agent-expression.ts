// GDB's bytecode for conditions: "The GDB Agent Expression Mechanism", appendix F of its manual.

/** A stopped thread. Each method gives nothing for what it cannot read. */
export interface AgentMachine {
  register(number: number): Promise<bigint | undefined>;
  load(address: bigint, size: number): Promise<bigint | undefined>;
}

const OP = {
  logNot: 0x0e,
  bitNot: 0x12,
  ext: 0x16,
  ref8: 0x17,
  ref64: 0x1a,
  ifGoto: 0x20,
  goto: 0x21,
  const8: 0x22,
  const64: 0x25,
  reg: 0x26,
  end: 0x27,
  dup: 0x28,
  pop: 0x29,
  zeroExt: 0x2a,
  swap: 0x2b,
  pick: 0x32,
  rot: 0x33,
};
/** A condition has no loops, but a location inside it may. */
const MOST_STEPS = 10_000;

const signed = (value: bigint): bigint => BigInt.asIntN(64, value);
const BINARY: Record<number, ((a: bigint, b: bigint) => bigint | boolean | undefined) | undefined> = {
  2: (a, b) => a + b,
  3: (a, b) => a - b,
  4: (a, b) => a * b,
  5: (a, b) => (b ? signed(a) / signed(b) : undefined),
  6: (a, b) => (b ? a / b : undefined),
  7: (a, b) => (b ? signed(a) % signed(b) : undefined),
  8: (a, b) => (b ? a % b : undefined),
  9: (a, b) => (b < 64 ? a << b : undefined),
  10: (a, b) => (b < 64 ? signed(a) >> b : undefined),
  11: (a, b) => (b < 64 ? a >> b : undefined),
  15: (a, b) => a & b,
  16: (a, b) => a | b,
  17: (a, b) => a ^ b,
  19: (a, b) => a === b,
  20: (a, b) => signed(a) < signed(b),
  21: (a, b) => a < b,
};

/** The expression's value, or nothing if it fails or uses an operation that we lack. */
export async function evaluate(code: Buffer, machine: AgentMachine): Promise<bigint | undefined> {
  const stack: bigint[] = [];
  const pop = (): bigint => stack.pop() as bigint;
  let at = 0;
  const operand = (size: number): number => {
    at += size;
    return code.readUIntBE(at - size, size);
  };
  for (let steps = 0; steps < MOST_STEPS; steps++) {
    const op = operand(1);
    const binary = BINARY[op];
    let result: bigint | boolean | number | undefined;
    if (binary) {
      const right = pop();
      result = binary(pop(), right);
    } else if (op >= OP.ref8 && op <= OP.ref64) result = await machine.load(pop(), 1 << (op - OP.ref8));
    else if (op === OP.const64) result = (BigInt(operand(4)) << 32n) | BigInt(operand(4));
    else if (op >= OP.const8 && op < OP.const64) result = operand(1 << (op - OP.const8));
    else if (op === OP.reg) result = await machine.register(operand(2));
    else if (op === OP.ext) result = BigInt.asIntN(operand(1), pop());
    else if (op === OP.zeroExt) result = BigInt.asUintN(operand(1), pop());
    else if (op === OP.logNot) result = pop() === 0n;
    else if (op === OP.bitNot) result = ~pop();
    else if (op === OP.dup || op === OP.pick) result = stack.at(op === OP.dup ? -1 : -1 - operand(1));
    else if (op === OP.swap) [result] = stack.splice(-2, 1);
    else if (op === OP.end) return stack.pop();
    else {
      if (op === OP.rot) stack.splice(-2, 0, pop());
      else if (op === OP.pop) pop();
      else if (op !== OP.goto && op !== OP.ifGoto) return undefined;
      else {
        const target = operand(2);
        if (op === OP.goto || pop()) at = target;
      }
      continue;
    }
    if (result === undefined) return undefined;
    stack.push(BigInt.asUintN(64, BigInt(result)));
  }
  return undefined;
}
