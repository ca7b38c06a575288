import { ByteWriter } from '../../../writer/bytes.js';
import { type ElfSymbol, stringTable, writeSymbol } from '../../../writer/elf.js';
import type { Replacement } from '../../native/edit.js';
import type { ElfFile } from '../../native/elf.js';
import { SYMBOL } from '../../read/elf/codec.js';
import { SHF, SHT, STB, STT } from '../../read/elf/constants.js';
import type { Forwarder } from './compose.js';

/** GDB's `step` goes straight to the target of anything that is named as a C++ thunk. */
export function thunkSymbol({ definition: { ranges }, target }: Forwarder): ElfSymbol {
  return { name: `_ZThn0_${target.length}${target}`, address: BigInt(ranges[0]), size: ranges[1] - ranges[0] };
}

/**
 * The symbol table with more local functions: profilers and `llvm-symbolizer` name code by its symbol. Those that were
 * at the same addresses lose their sizes, so that a look-up by address finds the new name, and one by name the old.
 */
export function withSymbols(elf: ElfFile, added: ElfSymbol[]): Replacement[] {
  const table = elf.symbolTable;
  // Relocations that the linker kept refer to symbols by their position.
  if (!table || elf.sections.some(({ type, link }) => type === SHT.rela && link === table.index)) return [];
  const strings = elf.sections[table.link];
  const addresses = new Set(added.map(({ address }) => Number(address)));
  const old = table.data.slice();
  for (const { index, type, value } of elf.symbols) {
    if (type === STT.func && addresses.has(value)) SYMBOL.patch(old, index * SYMBOL.size, { size: 0 });
  }
  const names = stringTable(strings.data);
  const firstGlobal = table.info * SYMBOL.size;
  const symbols = new ByteWriter().copy(old, 0, firstGlobal);
  const code = elf.sections.filter(({ flags }) => flags & SHF.execinstr);
  for (const symbol of added) {
    const section = code.findLast(({ addr }) => addr <= symbol.address)?.index ?? 0;
    writeSymbol(symbols, names, symbol, STB.local | STT.func, section);
  }
  symbols.copy(old, firstGlobal, old.length);
  return [
    { section: table, bytes: symbols.view(), fields: { info: table.info + added.length } },
    { section: strings, bytes: names.view() },
  ];
}
