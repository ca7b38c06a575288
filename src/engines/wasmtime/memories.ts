import { ByteWriter } from '../../../writer/bytes.js';
import type { Import, WasmModule } from '../../read/wasm/module.js';
import { SECTION } from '../../read/wasm/sections.js';
import { writeSized } from '../../wasm/edit-module.js';

const PREAMBLE_SIZE = 8;
const MEMORY_EXPORT = 2;

function provider(module: WasmModule, imports: Import[]): Uint8Array {
  const memories = new ByteWriter().uleb(imports.length);
  const exports = new ByteWriter().uleb(imports.length);
  imports.forEach(({ name, index }, position) => {
    const { min, max, shared, is64 } = module.memories[index];
    memories.u8(Number(max !== undefined) | (Number(shared) << 1) | (Number(is64) << 2)).uleb(min);
    if (max !== undefined) memories.uleb(max);
    writeSized(exports, Buffer.from(name)).u8(MEMORY_EXPORT).uleb(position);
  });
  const out = new ByteWriter().copy(module.bytes, 0, PREAMBLE_SIZE);
  writeSized(out.u8(SECTION.memory), memories.view());
  return writeSized(out.u8(SECTION.export), exports.view()).view();
}

/** Modules that define the memories that a module imports, by the name that it imports them from. */
export function memoryProviders(module: WasmModule): Map<string, Uint8Array> {
  const imports = module.imports.filter(({ kind }) => kind === 'memory');
  const from = (name: string): Import[] => imports.filter((item) => item.module === name);
  return new Map(imports.map((item) => [item.module, provider(module, from(item.module))]));
}
