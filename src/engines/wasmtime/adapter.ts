import { replaceObjectDwarf } from '../../native/debug-sections.js';
import { artifactError, type ElfFile } from '../../native/elf.js';
import { isComponent } from '../../read/wasm/sections.js';
import type { Adapter } from '../adapter.js';
import { MapBuilder } from './maps.js';
import { anotherModule } from './origin.js';
import { ENGINE_SECTION } from './settings.js';

/** Wasmtime registers any artifact that has a `.debug_info` section, after applying its 64-bit relocations. */
const wasmtime: Adapter = {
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
    return {
      maps: builder.build(modules, options.module),
      notes: builder.notes(modules),
      // Wasmtime gives an address to `.text` alone and ignores section flags. A debugger would warn of each other
      // section that is marked as loaded, and take it to be at address 0.
      deliver: (sections) => ({ artifact: replaceObjectDwarf(elf, sections, text, { loadOnly: text }) }),
    };
  },
};

export const adapters: Adapter[] = [wasmtime];
