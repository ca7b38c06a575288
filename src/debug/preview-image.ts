import type { TransformOptions } from '../../transform/options.js';
import { translateImage } from '../../transform/transform.js';
import { Translator } from '../../transform/translator.js';
import { packColumns } from '../map/packed.js';
import { parseMap } from '../map/parse.js';
import type { Architecture, MapFunction } from '../map/types.js';
import { unlessDamaged } from '../read/errors.js';
import { InstructionReader } from '../read/wasm/instructions.js';
import type { Body, WasmModule } from '../read/wasm/module.js';

/** No process has memory there. */
const FIRST_ADDRESS = 2 ** 48;
const FILE_ROOM = 2 ** 32;

/** Each instruction stands for itself. */
function identity(module: WasmModule, body: Body, position: number): MapFunction {
  const wasm: number[] = [body.start];
  for (const reader = new InstructionReader(module, body); reader.next(); ) wasm.push(reader.offset);
  const native = wasm.map((offset) => offset - body.start);
  const address = FIRST_ADDRESS + position * FILE_ROOM + module.codeStart + body.start;
  return { index: body.index, address, size: body.end - body.start, offsets: packColumns(native, wasm) };
}

/** A module's DWARF at made-up addresses. `position` is that of its file, among an application's. */
export function previewImage(
  module: WasmModule,
  given: TransformOptions,
  arch: Architecture,
  position: number,
): Uint8Array | undefined {
  // With neighbours, a global needs a frame. Otherwise it would be read from whatever the host has at its address.
  const options = { ...given, strict: false, addresses: 'guest', hasNeighbours: true } as const;
  // The engine meets the same damage, and reports it.
  return unlessDamaged(() => {
    const functions = module.bodies.map((body) => identity(module, body, position));
    return translateImage(new Translator(module, options), parseMap({ version: 1, arch, functions })).elf;
  });
}
