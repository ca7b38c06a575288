/** The words for each kind of trap, on every engine. docs/traps.md lists them. */
export const TRAP = {
  unreachable: 'unreachable',
  divisionByZero: 'division by zero',
  overflow: 'integer overflow',
  conversion: 'bad conversion to an integer',
  memory: 'memory access out of bounds',
  unaligned: 'unaligned atomic access',
  nullCall: 'null indirect call',
  mismatchedCall: 'mismatched indirect call',
  nullOrMismatchedCall: 'null or mismatched indirect call',
  table: 'index outside the table',
  segment: 'access outside a segment',
  nullReference: 'null reference',
  cast: 'failed cast',
  array: 'index outside the array',
  engineStack: "the engine's stack is exhausted",
  other: 'of another kind',
};
