import { readDebugSections } from '../../native/debug-sections.js';
import { artifactError } from '../../native/elf.js';
import { Dwarf } from '../../read/dwarf/dwarf.js';
import { selectModule } from '../../read/wasm/component.js';
import type { Adapter, AdapterInput, Derivation } from '../adapter.js';
import { deriveWithMap } from '../shared/own-map.js';
import { functionEntries, functionSymbols, lineMap } from './line-map.js';

const NO_VARIABLES = 'Line numbers do not say where locals and memory are, so variables are missing.';

function derive({ wasm, modules, artifact: { elf }, options }: AdapterInput): Derivation {
  const { symbolPrefix = '', lineNumbers = 'ordinals' } = options;
  if (!elf) throw artifactError('not an ELF file');
  const module = selectModule(wasm, options.module);
  const sections = new Set(functionSymbols(elf, symbolPrefix).map(({ section }) => elf.sections[section]));
  if (sections.size === 0) throw artifactError(`no function symbol is named ${symbolPrefix} and a number`);
  const isObject = elf.header.type === 'rel';
  if (isObject && sections.size > 1) throw artifactError('its functions are in several sections: link it first');

  const dwarf = new Dwarf(readDebugSections(elf), 'artifact', !isObject);
  const entries = functionEntries(dwarf, symbolPrefix);
  if (entries.size === 0) {
    throw artifactError(
      `no address map: its DWARF describes no ${symbolPrefix} function. Compile with debug information`,
    );
  }
  const convention = { lineNumbers, symbolPrefix, isStockWavm: false, isPinned: false };
  const [map, notes] = lineMap({ module, elf, dwarf, convention }, entries);
  const index = modules.findIndex(({ fileOffset }) => fileOffset === module.fileOffset);
  const indexed = { ...map, module: { index } };
  const derivation = deriveWithMap(elf, indexed, options);
  return { ...derivation, maps: [indexed], notes: [NO_VARIABLES, ...notes, ...derivation.notes] };
}

/** Any other compiler that records Wasm positions as line numbers. The options describe its convention. */
export const llvm: Adapter = {
  name: 'llvm',
  accepts: 'an ELF file whose line numbers are Wasm positions (give --symbol-prefix)',
  recognizes: (_, options) => options.symbolPrefix !== undefined,
  derive,
};
