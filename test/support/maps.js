// Offset maps for imaginary compilers, made from a module alone.
import { packColumns } from '../../dist/src/map/packed.js';
import { InstructionReader } from '../../dist/src/read/wasm/instructions.js';
import { WasmModule } from '../../dist/src/read/wasm/module.js';
import { seededRandom } from './random.js';

const FIRST_ADDRESS = 0x10000000;
const STACK_SLOTS = 32;
const PROLOGUE = [
  { from: 0, cfa: { register: 'rsp', offset: 8 } },
  { from: 1, cfa: { register: 'rsp', offset: 16 }, saved: { rbp: -16 } },
];

/** The start of the body, then of each instruction. */
export function wasmOffsets(module, body) {
  const offsets = [body.start];
  for (const reader = new InstructionReader(module, body); reader.next(); ) offsets.push(reader.offset);
  return offsets;
}

function slots(module, body, stackSlots) {
  const slot = (position) => ({ load: 'cfa', offset: -32 - 16 * position });
  const locals = module.locals(body).types.map((_, local) => ({ local, at: slot(local) }));
  const count = Math.min(stackSlots, body.end - body.start);
  const stack = Array.from({ length: count }, (_, stack) => ({ stack, at: slot(locals.length + stack) }));
  return [{ context: true, at: { load: 'cfa', offset: -24 } }, ...locals, ...stack];
}

function document(module, functions) {
  return {
    version: 1,
    arch: 'x86_64',
    memories: [{ base: { load: 'context', offset: 56 } }],
    globals: module.globals.map((_, index) => ({ index, at: { load: 'context', offset: 96 + 16 * index } })),
    functions,
  };
}

/** Every instruction in order, packed, with a frame slot for every local and for `stackSlots` operands. */
export function denseMap(bytes, { stackSlots = STACK_SLOTS } = {}) {
  const module = new WasmModule(bytes);
  let address = FIRST_ADDRESS;
  const functions = module.bodies.map((body) => {
    const wasm = wasmOffsets(module, body);
    const native = wasm.map((_, i) => 4 * i);
    const entry = { index: body.index, address, size: 4 * wasm.length, offsets: packColumns(native, wasm) };
    address += entry.size;
    return { ...entry, values: slots(module, body, stackSlots), frame: PROLOGUE };
  });
  return document(module, functions);
}

function scrambledBlocks(offsets, random) {
  const blocks = [];
  for (let at = 0; at < offsets.length; at += blocks.at(-1).length)
    blocks.push(offsets.slice(at, at + random.between(1, 24)));
  const rest = blocks.slice(1).filter(() => random.chance(0.95));
  return [blocks[0], ...random.shuffled([...rest, ...rest.filter(() => random.chance(0.15))])];
}

/** Functions shuffled, left out and compiled twice; blocks reordered, duplicated and left out; gaps everywhere. */
export function scrambledMap(bytes, seed) {
  const module = new WasmModule(bytes);
  const random = seededRandom(seed);
  const compiled = module.bodies.filter((_, position) => position < 3 || random.chance(0.95));
  let address = FIRST_ADDRESS;
  const functions = random.shuffled([...compiled, ...compiled.filter(() => random.chance(0.05))]).map((body) => {
    const offsets = [];
    let size = random.below(3);
    for (const block of scrambledBlocks(wasmOffsets(module, body), random)) {
      for (const offset of random.chance(0.1) ? [...block, null] : block) {
        offsets.push([size, offset]);
        size += random.between(1, 9);
      }
    }
    const entry = { index: body.index, address, size, offsets, values: slots(module, body, STACK_SLOTS) };
    address += size + random.pick([0, 0, 7, 4096]);
    return entry;
  });
  return document(module, random.shuffled(functions));
}
