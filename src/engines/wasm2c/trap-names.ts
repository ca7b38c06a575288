import { TRAP } from '../trap-kinds.js';

const text = JSON.stringify;

/** C expressions, in the scope of the macro or helper that traps. */
const WORDS: Record<string, string | undefined> = {
  UNREACHABLE: text(TRAP.unreachable),
  DIV_BY_ZERO: text(TRAP.divisionByZero),
  INT_OVERFLOW: text(TRAP.overflow),
  INVALID_CONVERSION: text(TRAP.conversion),
  UNALIGNED: text(TRAP.unaligned),
  EXHAUSTION: text(TRAP.engineStack),
  NULL_REF: text(TRAP.nullReference),
  OOB: `__builtin_strstr(__func__, "table_") ? ${text(TRAP.table)} : ${text(TRAP.memory)}`,
  CALL_INDIRECT: `(x) >= table.size ? ${text(TRAP.table)} : table.data[x].func ? ${text(TRAP.mismatchedCall)} : ${text(TRAP.nullCall)}`,
};

/** Makes wasm2c's helpers store a trap's kind in `redwarf_trap`, where the debuggers' scripts read it. */
export function nameTraps(generatedC: Buffer): Buffer {
  // The helpers come first, and the rest can be too large for a string.
  const last = Math.max(generatedC.lastIndexOf('TRAP(OOB)'), generatedC.lastIndexOf('TRAP(UNALIGNED)'));
  const end = generatedC.indexOf('\n', last);
  const helpers = generatedC
    .toString('latin1', 0, end)
    .replace(/\bTRAP\(([A-Z_]+)\)/g, (call, name) => (WORDS[name] ? `(redwarf_trap = ${WORDS[name]}, ${call})` : call));
  const declared = helpers.replace('#define TRAP(x)', 'const char *volatile redwarf_trap;\n$&');
  return Buffer.concat([Buffer.from(declared, 'latin1'), generatedC.subarray(end)]);
}
