import { expect, test } from 'vitest';
import { createListing } from '../../dist/src/index.js';

const section = (id, ...bytes) => [id, bytes.length, ...bytes];
const moduleOf = (types, ...code) =>
  Uint8Array.of(
    ...Buffer.from('\0asm\x01\0\0\0'),
    ...section(1, ...types),
    ...section(3, 1, 0),
    ...section(10, 1, code.length + 2, 0, ...code, 0x0b),
  );
const FUNCTION_TYPE = [0x60, 0, 0];

test("wabt's failure is put down to GC types only where the module has them", async () => {
  const [unknownOpcode, emptyStruct, structNew] = [[0x27], [0x5f, 0], [0xfb, 0, 1]];
  const listing = (...args) => createListing(moduleOf(...args), 'a.wat');
  await expect(listing([1, ...FUNCTION_TYPE], ...unknownOpcode)).rejects.toThrow(/this module: .*opcode/);
  await expect(listing([2, ...FUNCTION_TYPE, ...emptyStruct], ...structNew)).rejects.toThrow('which has GC types');
});
