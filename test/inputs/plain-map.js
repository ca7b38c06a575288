import { selectModule } from '../../dist/src/read/wasm/component.js';
import { InstructionReader } from '../../dist/src/read/wasm/instructions.js';

export const CODE_ADDRESS = 0x100000;
const SLOT = 16;

/** The map of an imagined compiler: code offset N lies at `CODE_ADDRESS + N`, and every value has a frame slot. */
export function plainMap(bytes, index) {
  const module = selectModule(bytes, index);
  const slot = (number) => ({ load: 'cfa', offset: -SLOT * (number + 2) });
  const functions = module.bodies.map((body) => {
    const reader = new InstructionReader(module, body);
    const offsets = [[0, body.start]];
    while (reader.next()) offsets.push([reader.offset - body.start, reader.offset]);
    const locals = reader.locals.map((_, local) => ({ local, at: slot(local + 4) }));
    const stack = [0, 1, 2, 3].slice(0, offsets.length - 2).map((number) => ({ stack: number, at: slot(number) }));
    return {
      index: body.index,
      address: CODE_ADDRESS + body.start,
      size: body.end - body.start,
      offsets,
      values: [...locals, ...stack],
      frame: [{ from: 0, cfa: { register: 'rbp', offset: 16 }, saved: { rbp: -16 } }],
    };
  });
  return {
    version: 1,
    arch: 'x86_64',
    memories: module.memories.map((_, number) => ({ base: { constant: 2 ** 40 * (number + 1) } })),
    globals: module.globals.map((_, index) => ({ index, at: { load: { constant: 0x8000 }, offset: SLOT * index } })),
    functions,
  };
}
