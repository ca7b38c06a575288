import { replaceObjectDwarf } from '../../native/debug-sections.js';
import { artifactError, ELF_SIZE, ElfFile, type ElfSection } from '../../native/elf.js';
import { isComponent } from '../../read/wasm/sections.js';
import type { Adapter } from '../adapter.js';
import { MapBuilder } from './maps.js';
import { anotherModule } from './origin.js';
import { ENGINE_SECTION } from './settings.js';

const SHF_ALLOC = 2;
const FLAGS_FIELD = 8;

/**
 * Wasmtime gives an address to `.text` alone and ignores section flags. A debugger would warn of each other section
 * that is marked as loaded, and take it to be at address 0.
 */
function loadingOnly(text: ElfSection, artifact: Uint8Array): Uint8Array {
  const { header, sections } = new ElfFile(artifact);
  for (const { name, index } of sections) {
    if (name !== text.name) artifact[header.shoff + index * ELF_SIZE.sectionHeader + FLAGS_FIELD] &= ~SHF_ALLOC;
  }
  return artifact;
}

/** Wasmtime registers any artifact that has a `.debug_info` section, after applying its 64-bit relocations. */
export const wasmtime: Adapter = {
  name: 'wasmtime',
  accepts: 'a .cwasm from Wasmtime',
  recognizes: ({ elf }) => elf?.section(ENGINE_SECTION) !== undefined,
  derive({ wasm, modules, artifact, options }) {
    const elf = artifact.elf as ElfFile;
    const text = elf.section('.text');
    if (!text) throw artifactError('it has no .text section');
    const builder = new MapBuilder(elf, text);
    if (builder.isComponent !== isComponent(wasm)) {
      throw anotherModule(`it holds ${builder.isComponent ? 'a component' : 'a core module'}, and this file does not`);
    }
    const maps = builder.build(modules, options.module);
    return {
      maps,
      notes: builder.notes(),
      deliver: (sections) => ({ artifact: loadingOnly(text, replaceObjectDwarf(elf, sections, text)) }),
    };
  },
};
