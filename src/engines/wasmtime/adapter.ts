import { replaceObjectDwarf } from '../../native/debug-sections.js';
import { artifactError, type ElfFile } from '../../native/elf.js';
import { isComponent } from '../../read/wasm/sections.js';
import type { Adapter } from '../adapter.js';
import { MapBuilder } from './maps.js';
import { anotherModule } from './origin.js';
import { ENGINE_SECTION } from './settings.js';

const COMPONENT_FLAG = 2;

/** Wasmtime registers any artifact that has a `.debug_info` section, after applying its 64-bit relocations. */
export const wasmtime: Adapter = {
  name: 'wasmtime',
  accepts: 'a .cwasm from Wasmtime',
  recognizes: ({ elf }) => elf?.section(ENGINE_SECTION) !== undefined,
  derive({ wasm, modules, artifact }) {
    const elf = artifact.elf as ElfFile;
    const text = elf.section('.text');
    if (!text) throw artifactError('it has no .text section');
    const builder = new MapBuilder(elf, text);
    const holdsComponent = (elf.header.flags & COMPONENT_FLAG) !== 0;
    if (holdsComponent !== isComponent(wasm)) {
      throw anotherModule(`it holds ${holdsComponent ? 'a component' : 'a core module'}, and this file does not`);
    }
    const maps = builder.build(modules);
    return {
      maps,
      notes: builder.notes(),
      deliver: (sections) => ({ artifact: replaceObjectDwarf(elf, sections, text) }),
    };
  },
};
