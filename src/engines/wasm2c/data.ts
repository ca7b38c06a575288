import type { ElfFile } from '../../native/elf.js';
import { dataSegments } from '../../read/wasm/data.js';
import type { WasmModule } from '../../read/wasm/module.js';
import type { GeneratedC } from './generated-c.js';
import { Mismatch } from './statements.js';

const ARRAY = 'const u8 data_segment_data_';

function arraysIn({ bytes }: GeneratedC): { name: string; contents: Buffer }[] {
  const arrays = [];
  for (let at = bytes.indexOf(ARRAY); at >= 0; at = bytes.indexOf(ARRAY, at + 1)) {
    const [, name, list] = /(\w+)\[\] = \{([^}]*)/.exec(bytes.toString('latin1', at, bytes.indexOf(';', at))) ?? [];
    if (list?.trim()) arrays.push({ name, contents: Buffer.from(list.replace(/0x|[\s,]/g, ''), 'hex') });
  }
  return arrays;
}

function linkedCopies(elf: ElfFile, name: string): Uint8Array[] {
  return elf.symbols.flatMap(({ name: own, section, value, size }) => {
    const home = own === name ? elf.sections[section] : undefined;
    return home?.data.length ? [home.data.subarray(value - home.addr, value - home.addr + size)] : [];
  });
}

/** Modules with the same code may still differ in their data, and then in where their variables are. */
export function matchData(module: WasmModule, sources: GeneratedC[], elf: ElfFile): void {
  const segments = dataSegments(module).flatMap(({ bytes }) => (bytes.length > 0 ? [bytes] : []));
  const arrays = sources.flatMap(arraysIn);
  if (arrays.length !== segments.length) {
    throw new Mismatch(`the C has ${arrays.length} data segments, and the module has ${segments.length}`);
  }
  arrays.forEach(({ name, contents }, index) => {
    const copies = linkedCopies(elf, name);
    const isLinked = copies.length === 0 || copies.some((copy) => contents.equals(copy));
    if (!isLinked || !contents.equals(segments[index])) throw new Mismatch(`${name} is not the module's data`);
  });
}
