// What each argument of `fixtures/traps/kinds.c` must be called.
import { expect } from 'vitest';
import { debugWasm } from '../debug/support.js';
import { compileWasm } from '../support/index.js';

const OUT_OF_BOUNDS = 'memory access out of bounds';
const NO_ROOM = expect.stringMatching(/^the stack in linear memory is exhausted \(.* at 0x(fff|10000)\w+\)$/);

export const KINDS = {
  u: 'unreachable',
  d: 'division by zero',
  o: 'integer overflow',
  c: 'bad conversion to an integer',
  l: `${OUT_OF_BOUNDS} at 0xf000000c`,
  s: `${OUT_OF_BOUNDS} at 0xf0000014`,
  // As high as an exhausted stack, but through a wild pointer.
  w: `${OUT_OF_BOUNDS} at 0xfffffff0`,
  n: 'null indirect call',
  m: 'mismatched indirect call',
  t: 'index outside the table',
  g: NO_ROOM,
  a: NO_ROOM,
  h: "the engine's stack is exhausted",
  r: "the engine's stack is exhausted",
};

export const kindsModule = () => compileWasm('traps/kinds.c', { flags: ['-w'], linkFlags: ['-Wl,--stack-first'] });

export const named = (text) => Array.from(text.matchAll(/^Wasm trap: (.*)\.$/gm), ([, kind]) => kind);

/** Runs the program once for each letter, and checks what the debugger calls each stop. */
export function expectKinds(letters, { kinds = KINDS, binary = 'gdb', ...options } = {}) {
  const runs = Array.from(letters, (letter) => `run ${letter}`);
  const commands = binary.includes('lldb') ? ['settings set auto-confirm true', ...runs] : runs;
  const { stdout } = debugWasm(kindsModule(), commands, { binary, ...options });
  expect(named(stdout)).toEqual(Array.from(letters, (letter) => kinds[letter]));
}
