import type { OffsetMap } from '../../map/types.js';
import { codeSha256 } from '../../map/verify.js';
import { readDebugSections, replaceObjectDwarf } from '../../native/debug-sections.js';
import { editElf } from '../../native/edit.js';
import { artifactError, ElfFile } from '../../native/elf.js';
import { DW_AT } from '../../read/dwarf/constants.js';
import { Dwarf } from '../../read/dwarf/dwarf.js';
import type { WasmModule } from '../../read/wasm/module.js';
import type { Adapter, AdapterInput, Derivation } from '../adapter.js';
import { functionEntries, functionSymbols, lineMap } from './line-map.js';
import { llvm } from './llvm-adapter.js';
import { PINNED_PRODUCER, tabledGlobals } from './pin.js';
import { otherModule } from './positions.js';
import { embeddedObject, firstDifference, originalModule, withObject } from './precompiled.js';

const SYMBOL_PREFIX = 'functionDef';
const POINTER_SIZE = 8;

const NO_VARIABLES =
  "WAVM's own object does not say where locals and memory are, so variables are missing. " +
  'To have them, compile with redwarf wavm-compile.';

function checkSameModule(module: WasmModule, elf: ElfFile, precompiled?: Uint8Array): void {
  const defined = functionSymbols(elf, SYMBOL_PREFIX).length;
  if (defined !== module.bodies.length) throw otherModule(`it has ${defined} functions, not ${module.bodies.length}`);
  const different = precompiled && firstDifference(module, precompiled);
  if (different) throw otherModule(`the code of ${module.functionName(different.index)} differs`);
}

/** What a pinned frame's table holds. */
function tablePlaces(module: WasmModule): Pick<OffsetMap, 'memories' | 'globals'> {
  const entry = (position: number) => ({ load: 'context', offset: position * POINTER_SIZE }) as const;
  return {
    memories: module.memories.map((_, index) => ({ base: entry(index) })),
    globals: tabledGlobals(module).map((index, i) => ({ index, at: { load: entry(module.memories.length + i) } })),
  };
}

/** WAVM leaves an empty section at address 0. GDB then takes a global's location for code there, and warns at nulls. */
function withoutEmptyText(object: Uint8Array): Uint8Array {
  return editElf(new ElfFile(object), { drop: ({ name, size }) => name === '.text' && size === 0 }).join();
}

function derive({ wasm, artifact }: AdapterInput): Derivation {
  const module = originalModule(wasm);
  const embedded = embeddedObject(artifact.bytes);
  const elf = new ElfFile(embedded ?? artifact.bytes);
  checkSameModule(module, elf, embedded && artifact.bytes);

  const dwarf = new Dwarf(readDebugSections(elf), 'artifact');
  const entries = functionEntries(dwarf, SYMBOL_PREFIX);
  const producer = dwarf.units[0]?.root.string(DW_AT.producer) ?? '';
  const isPinned = producer.startsWith(PINNED_PRODUCER);
  if (entries.size === 0 || !(isPinned || producer === 'WAVM')) {
    throw artifactError(
      "no address map: WAVM's line table was stripped, or an earlier attach replaced it. Compile the module again",
    );
  }
  if (isPinned && producer !== PINNED_PRODUCER + codeSha256(module)) throw otherModule('the hash of the code differs');

  const lineNumbers = isPinned ? 'ordinals-from-1' : 'ordinals';
  const convention = { lineNumbers, symbolPrefix: SYMBOL_PREFIX, isStockWavm: !isPinned, isPinned } as const;
  const [map, notes] = lineMap({ module, elf, dwarf, convention }, entries);
  const code = elf.sections[functionSymbols(elf, SYMBOL_PREFIX)[0].section];
  return {
    maps: [isPinned ? { ...map, ...tablePlaces(module) } : map],
    notes: isPinned ? notes : [NO_VARIABLES, ...notes],
    deliver(sections) {
      const object = withoutEmptyText(replaceObjectDwarf(elf, sections, code).join());
      return { artifact: embedded ? withObject(artifact.bytes, object) : object };
    },
  };
}

const wavm: Adapter = {
  name: 'wavm',
  accepts: 'a precompiled module or an object from wavm compile',
  recognizes: ({ bytes, elf }) =>
    elf ? elf.header.type === 'rel' && functionSymbols(elf, SYMBOL_PREFIX).length > 0 : !!embeddedObject(bytes),
  derive,
};

export const adapters: Adapter[] = [llvm, wavm];
