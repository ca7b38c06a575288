import { ByteWriter } from '../../../writer/bytes.js';
import type { MapFunction } from '../../map/types.js';
import type { Replacement } from '../../native/edit.js';
import { ELF_SIZE, type ElfFile, STT } from '../../native/elf.js';
import type { WasmModule } from '../../read/wasm/module.js';
import type { Forwarder } from './compose.js';

export interface NewSymbol {
  name: string;
  address: number;
  size: number;
}

const SIZE_FIELD = 16;

/** Profilers and `llvm-symbolizer` name a function by its symbol. Without a name section, the C names stay. */
export function guestSymbols(module: WasmModule, functions: MapFunction[]): NewSymbol[] {
  return functions.flatMap(({ index, address, size }) => {
    const name = module.names.functions.get(index);
    return name ? [{ name, address: Number(address), size }] : [];
  });
}

/** GDB's `step` goes straight to the target of anything that is named as a C++ thunk. */
export function thunkSymbol({ definition: { ranges }, target }: Forwarder): NewSymbol {
  return { name: `_ZThn0_${target.length}${target}`, address: ranges[0], size: ranges[1] - ranges[0] };
}

/**
 * The symbol table with more local functions. The symbols that were at their addresses lose their sizes, so that a
 * look-up by address finds the new name while a look-up by name still finds the old one.
 */
export function withSymbols(elf: ElfFile, added: NewSymbol[]): Replacement[] {
  const table = elf.symbolTable;
  // Relocations that the linker kept refer to symbols by their position.
  if (!table || elf.sections.some(({ type, link }) => type === 'rela' && link === table.index)) return [];
  const strings = elf.sections[table.link];
  const addresses = new Set(added.map(({ address }) => address));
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
