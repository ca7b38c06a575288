// Offset maps for imaginary compilers, made from a module alone.
import { packColumns } from '../../dist/src/map/packed.js';
import { selectModule } from '../../dist/src/read/wasm/component.js';
import { InstructionReader } from '../../dist/src/read/wasm/instructions.js';
import { seededRandom } from './random.js';

/** The start of the body, then of each instruction. */
export function wasmOffsets(module, body) {
  const offsets = [body.start];
  for (const reader = new InstructionReader(module, body); reader.next(); ) offsets.push(reader.offset);
  return offsets;
}

/**
 * `compile(body, offsets, locals)` gives a function's entry, for each of `order(bodies)`. The memory and the globals
 * are reached through the context, unless `instance(module)` says otherwise.
 */
function buildMap(bytes, { index, order = (bodies) => bodies, instance, compile }) {
  const module = selectModule(bytes, index);
  return {
    version: 1,
    arch: 'x86_64',
    memories: [{ base: { load: 'context', offset: 56 } }],
    globals: module.globals.map((_, index) => ({ index, at: { load: 'context', offset: 96 + 16 * index } })),
    functions: order(module.bodies).map((body) => ({
      index: body.index,
      ...compile(body, wasmOffsets(module, body), module.locals(body).types),
    })),
    ...instance?.(module),
  };
}

const FIRST_ADDRESS = 0x10000000;
const STACK_SLOTS = 32;

function frameSlots(body, locals, stackSlots = STACK_SLOTS) {
  const slot = (position) => ({ load: 'cfa', offset: -32 - 16 * position });
  const length = Math.min(stackSlots, body.end - body.start);
  return [
    { context: true, at: { load: 'cfa', offset: -24 } },
    ...locals.map((_, local) => ({ local, at: slot(local) })),
    ...Array.from({ length }, (_, stack) => ({ stack, at: slot(locals.length + stack) })),
  ];
}

/** Every instruction in order, packed, with a frame slot for every local and for `stackSlots` operands. */
export function denseMap(bytes, { stackSlots } = {}) {
  const frame = [
    { from: 0, cfa: { register: 'rsp', offset: 8 } },
    { from: 1, cfa: { register: 'rsp', offset: 16 }, saved: { rbp: -16 } },
  ];
  let next = FIRST_ADDRESS;
  const compile = (body, wasm, locals) => {
    const [address, size, native] = [next, 4 * wasm.length, wasm.map((_, i) => 4 * i)];
    next += size;
    return { address, size, offsets: packColumns(native, wasm), values: frameSlots(body, locals, stackSlots), frame };
  };
  return buildMap(bytes, { compile });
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
  const random = seededRandom(seed);
  const order = (bodies) => {
    const compiled = bodies.filter((_, position) => position < 3 || random.chance(0.95));
    return random.shuffled([...compiled, ...compiled.filter(() => random.chance(0.05))]);
  };
  let next = FIRST_ADDRESS;
  const compile = (body, wasm, locals) => {
    const [address, offsets] = [next, []];
    let size = random.below(3);
    for (const block of scrambledBlocks(wasm, random)) {
      for (const offset of random.chance(0.1) ? [...block, null] : block) {
        offsets.push([size, offset]);
        size += random.between(1, 9);
      }
    }
    next += size + random.pick([0, 0, 7, 4096]);
    return { address, size, offsets, values: frameSlots(body, locals) };
  };
  const map = buildMap(bytes, { order, compile });
  return { ...map, functions: random.shuffled(map.functions) };
}

export const CODE_ADDRESS = 0x100000;

/** Code offset N lies at `CODE_ADDRESS + N`, and every value has a frame slot. `index` picks a component's module. */
export function identityMap(bytes, index) {
  const slot = (number) => ({ load: 'cfa', offset: -16 * (number + 2) });
  const compile = ({ start, end }, wasm, locals) => ({
    address: CODE_ADDRESS + start,
    size: end - start,
    offsets: wasm.map((offset) => [offset - start, offset]),
    values: [
      ...locals.map((_, local) => ({ local, at: slot(local + 4) })),
      ...[0, 1, 2, 3].slice(0, wasm.length - 2).map((stack) => ({ stack, at: slot(stack) })),
    ],
    frame: [{ from: 0, cfa: { register: 'rbp', offset: 16 }, saved: { rbp: -16 } }],
  });
  const instance = ({ memories, globals }) => ({
    memories: memories.map((_, number) => ({ base: { constant: 2 ** 40 * (number + 1) } })),
    globals: globals.map((_, index) => ({ index, at: { load: { constant: 0x8000 }, offset: 16 * index } })),
  });
  return buildMap(bytes, { index, compile, instance });
}

const PROLOGUE = 8;
export const INSTRUCTION = 4;
const TARGETS = {
  x86_64: { stack: 'rsp', frame: 'rbp', kept: 'rbx', pushed: 8, saved: { rbp: -16 } },
  aarch64: { stack: 'sp', frame: 'x29', kept: 'x19', pushed: 0, saved: { x29: -16, x30: -8 } },
  riscv64: { stack: 'sp', frame: 's0', kept: 's1', pushed: 0, saved: { s0: -16, ra: -8 } },
};

/** A prologue, then four bytes for each instruction. Local 0 is in a register, the context and the rest in the frame. */
export function baselineMap(bytes, { arch = 'x86_64', address = 0x10000, reversed = false } = {}) {
  const { stack, frame, kept, pushed, saved } = TARGETS[arch];
  const slot = (position) => ({ load: { register: frame }, offset: -8 * (position + 1) });
  let position = 0;
  const compile = (_, wasm, locals) => ({
    address: address + 0x4000 * position++,
    size: PROLOGUE + INSTRUCTION * (wasm.length - 1),
    offsets: wasm.map((offset, i) => [i === 0 ? 0 : PROLOGUE + INSTRUCTION * (i - 1), offset]),
    values: [
      { context: true, at: slot(0) },
      ...locals.map((_, local) => ({ local, at: local === 0 ? { register: kept } : slot(local) })),
    ].map((value) => ({ ...value, from: PROLOGUE })),
    frame: [
      { from: 0, cfa: { register: stack, offset: pushed } },
      { from: PROLOGUE, cfa: { register: frame, offset: 16 }, saved },
    ],
  });
  const stubs = [{ name: 'host-to-wasm', address: address - 0x100, size: 32 }];
  const instance = () => ({ arch, context: { address: address - 0x1000 }, stubs });
  return buildMap(bytes, { order: (bodies) => (reversed ? bodies.toReversed() : bodies), compile, instance });
}
