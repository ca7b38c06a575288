import { InstructionReader } from '../../src/read/wasm/instructions.js';
import { WasmModule } from '../../src/read/wasm/module.js';

export const PROLOGUE = 8;
export const INSTRUCTION = 4;

const TARGETS = {
  x86_64: { stack: 'rsp', frame: 'rbp', kept: 'rbx', pushed: 8, saved: { rbp: -16 } },
  aarch64: { stack: 'sp', frame: 'x29', kept: 'x19', pushed: 0, saved: { x29: -16, x30: -8 } },
  riscv64: { stack: 'sp', frame: 's0', kept: 's1', pushed: 0, saved: { s0: -16, ra: -8 } },
};

/**
 * The map of an imagined baseline compiler: a prologue and then four bytes for each instruction. Local 0 is in a
 * register; the context and the other locals are in the frame.
 */
export function plainMap(bytes, { arch = 'x86_64', address = 0x10000, reversed = false } = {}) {
  const module = new WasmModule(bytes);
  const { stack, frame, kept, pushed, saved } = TARGETS[arch];
  const slot = (position) => ({ load: { register: frame }, offset: -8 * (position + 1) });
  const functions = (reversed ? module.bodies.toReversed() : module.bodies).map((body, position) => {
    const offsets = [[0, body.start]];
    const reader = new InstructionReader(module, body);
    while (reader.next()) offsets.push([PROLOGUE + INSTRUCTION * (offsets.length - 1), reader.offset]);
    const values = [
      { context: true, at: slot(0) },
      ...reader.locals.map((_, local) => ({ local, at: local === 0 ? { register: kept } : slot(local) })),
    ];
    return {
      index: body.index,
      address: address + 0x4000 * position,
      size: offsets.at(-1)[0] + INSTRUCTION,
      offsets,
      values: values.map((value) => ({ ...value, from: PROLOGUE })),
      frame: [
        { from: 0, cfa: { register: stack, offset: pushed } },
        { from: PROLOGUE, cfa: { register: frame, offset: 16 }, saved },
      ],
    };
  });
  return {
    version: 1,
    arch,
    context: { address: address - 0x1000 },
    memories: [{ base: { load: 'context', offset: 56 } }],
    globals: module.globals.map((_, index) => ({ index, at: { load: 'context', offset: 96 + 16 * index } })),
    functions,
    stubs: [{ name: 'host-to-wasm', address: address - 0x100, size: 32 }],
  };
}
