import type { Adapter } from '../adapter.js';

const wasm2c: Adapter = {
  name: 'wasm2c',
  accepts: "an executable or shared library that links wasm2c's output",
  // The runtime's prefix is in its symbols, in DWARF and in the text of an assertion, so it survives stripping.
  recognizes: ({ bytes, elf }) =>
    elf !== undefined && Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).includes('wasm_rt_'),
  guesses: true,
  derive: async (input) => (await import('./derive.js')).deriveFromExecutable(input),
};

export const adapters: Adapter[] = [wasm2c];
