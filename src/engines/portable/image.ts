// Describes the imaginary machine with an ordinary offset map, and has the core translate against it.
import type { TransformOptions } from '../../../transform/options.js';
import type { Report } from '../../../transform/report.js';
import { translateImage } from '../../../transform/transform.js';
import { Translator } from '../../../transform/translator.js';
import { packColumns } from '../../map/packed.js';
import { parseMap } from '../../map/parse.js';
import type { MapFunction, MapValue } from '../../map/types.js';
import type { DebugInfo } from '../../read/dwarf/load.js';
import { InputError } from '../../read/errors.js';
import type { Body, WasmModule } from '../../read/wasm/module.js';
import {
  type FunctionLayout,
  type Layout,
  type MachineImage,
  MODULE_SPACE,
  PROCESSORS,
  type Processor,
} from '../shared/machine/machine.js';
import { GLOBALS, recordSize, WORD } from '../shared/machine/store.js';

const REGISTER_NAMES = { i386: { sp: 'esp', pc: 'eip', bx: 'ebx' }, x86_64: { sp: 'rsp', pc: 'rip', bx: 'rbx' } };
/** The last of these is left to a stack in linear memory that has grown through address 0. */
const MODULE_SPACES = 31;
/** Before a module's code. */
const HOST_SIZE = 16;

/** A frame is its registers in order, and then the return address in the last bytes of a word. */
function mapFunction(
  { places }: Layout,
  layout: FunctionLayout,
  body: Body,
  code: number,
  { arch }: Processor,
): MapFunction {
  const { index, start, end } = body;
  const wasm: number[] = [];
  for (let offset = start; offset < end; offset++) if (places[offset]) wasm.push(offset);
  const size = recordSize(layout.registerCount);
  const at = (register: number): MapValue => ({ load: 'cfa', offset: WORD * register - size });
  return {
    index,
    address: code + start,
    size: end - start,
    offsets: packColumns(
      wasm.map((offset) => offset - start),
      wasm,
    ),
    values: [
      ...[...layout.locals].map(([local, register]) => ({ local, at: at(register) })),
      ...layout.operands.map(({ slot: stack, type, register, from, to }) => ({
        stack,
        type,
        from: from - start,
        to: to - start,
        at: at(register),
      })),
    ],
    frame: [{ from: 0, cfa: { register: REGISTER_NAMES[arch].sp, offset: size } }],
  };
}

export const processorFor = ({ memories: [memory] }: WasmModule): Processor => PROCESSORS[memory?.is64 ? 64 : 32];

/** Where the module after these has its code. */
function nextPosition(earlier: MachineImage[], processor: Processor): number {
  const last = earlier.at(-1);
  return last
    ? Math.ceil((last.globals + GLOBALS.size * last.layout.globals.length - processor.code) / MODULE_SPACE)
    : 0;
}

/** `earlier` are the session's other modules. `options.addresses` is `flat` or `flatForLldb`. */
export function describe(
  module: WasmModule,
  debugInfo: DebugInfo,
  layout: Layout,
  options: TransformOptions,
  earlier: MachineImage[] = [],
): MachineImage & { report: Report } {
  const [memory] = module.memories;
  const processor = processorFor(module);
  if (earlier.some((image) => image.processor !== processor))
    throw new InputError('32-bit and 64-bit modules cannot be debugged in one session');
  const host = processor.code + MODULE_SPACE * nextPosition(earlier, processor);
  const code = host + HOST_SIZE;
  const globals = code + Math.ceil(module.code.length / GLOBALS.size + 1) * GLOBALS.size;
  if (globals > processor.code + MODULE_SPACES * MODULE_SPACE)
    throw new InputError('the imaginary machine has no room for so much code');

  const { sp, pc, bx } = REGISTER_NAMES[processor.arch];
  // Only threads need a register for them, with which each thread-local variable needs a list.
  const globalAt = (offset: number): MapValue =>
    memory?.shared ? { load: { register: bx }, offset } : { load: { constant: globals + offset } };
  const map = {
    version: 1,
    arch: processor.arch,
    // The scripts know a guest by its memory, so even a module without one gets an empty one.
    memories: [{ base: { constant: 0 } }],
    globals: layout.globals.map((index, position) => ({ index, at: globalAt(GLOBALS.size * position) })),
    // LLDB would look for a vector in a register that i386 lacks.
    abiResults: ['i32', 'i64', 'f32', 'f64', ...(options.addresses === 'flatForLldb' ? [] : ['v128'])],
    functions: module.bodies.map((body, at) => mapFunction(layout, layout.functions[at], body, code, processor)),
    stubs: [
      {
        name: 'host',
        address: host,
        size: HOST_SIZE,
        frame: [{ from: 0, cfa: { register: sp, offset: WORD } }],
        clobbered: [pc],
      },
    ],
  };
  const forLldb = processor.wordSize === 4 ? 'flatForLldb32' : 'flatForLldb';
  const addresses = options.addresses === 'flatForLldb' ? forLldb : 'flat';
  const translator = new Translator(module, { ...options, addresses }, debugInfo);
  const { elf, report } = translateImage(translator, parseMap(map, undefined, undefined, [processor.arch]));
  return { module, layout, processor, code, host: host + 1, globals, program: translator.program, elf, report };
}
