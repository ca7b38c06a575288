import { basename } from 'node:path';
import zlib from 'node:zlib';
import { ByteWriter } from '../../../writer/bytes.js';
import type { ElfSymbol } from '../../../writer/elf.js';
import { isDebugSection } from '../../native/debug-sections.js';
import { editElf } from '../../native/edit.js';
import type { ElfFile, ElfSection } from '../../native/elf.js';
import type { Delivery } from '../adapter.js';
import { withSymbols } from './symbols.js';

function debugLink(name: string, debugFile: Uint8Array): Uint8Array {
  return new ByteWriter().cString(basename(name)).align(4).u32(zlib.crc32(debugFile)).view();
}

/** The file with new DWARF and symbols or, given a name for a debug file, stripped and linked to that file. */
export function deliver(
  elf: ElfFile,
  { sections, symbols }: { sections: Map<string, Uint8Array>; symbols: ElfSymbol[] },
  separateDebug?: string,
): Delivery {
  const add = Array.from(sections, ([name, bytes]) => ({ name, bytes }));
  const whole = editElf(elf, { drop: isDebugSection, add, replace: withSymbols(elf, symbols) }).join();
  if (separateDebug === undefined) return { artifact: whole };
  const table = elf.symbolTable;
  const isSymbolData = ({ index, link }: ElfSection): boolean =>
    table !== undefined && (index === table.index || index === table.link || link === table.index);
  const stripped = editElf(elf, {
    drop: (section) => isDebugSection(section) || isSymbolData(section),
    add: [{ name: '.gnu_debuglink', bytes: debugLink(separateDebug, whole), alignment: 4 }],
  });
  return { artifact: stripped.join(), debugFile: whole };
}
