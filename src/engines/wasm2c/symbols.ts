import { ByteWriter } from '../../../writer/bytes.js';
import type { ElfSymbol } from '../../../writer/elf.js';
import type { Replacement } from '../../native/edit.js';
import { ELF_SIZE, type ElfFile, STT } from '../../native/elf.js';
import type { Forwarder } from './compose.js';

const SIZE_FIELD = 16;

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
  if (!table || elf.sections.some(({ type, link }) => type === 'rela' && link === table.index)) return [];
  const strings = elf.sections[table.link];
  const addresses = new Set(added.map(({ address }) => Number(address)));
  const old = table.data.slice();
  for (const { index, type, value } of elf.symbols) {
    const sizeAt = index * ELF_SIZE.symbol + SIZE_FIELD;
    if (type === STT.func && addresses.has(value)) old.fill(0, sizeAt, sizeAt + 8);
  }
  const names = new ByteWriter().bytes(strings.data);
  const firstGlobal = table.info * ELF_SIZE.symbol;
  const symbols = new ByteWriter().copy(old, 0, firstGlobal);
  const code = elf.sections.filter(({ flags }) => flags.execinstr);
  for (const { name, address, size } of added) {
    const section = code.findLast(({ addr }) => addr <= address)?.index ?? 0;
    symbols.u32(names.length).u8(STT.func).u8(0).u16(section).u64(address).u64(size);
    names.cString(name);
  }
  symbols.copy(old, firstGlobal, old.length);
  return [
    { section: table, bytes: symbols.view(), info: table.info + added.length },
    { section: strings, bytes: names.view() },
  ];
}
