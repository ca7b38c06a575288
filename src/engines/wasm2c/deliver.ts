import type { ElfSymbol } from '../../../writer/elf.js';
import type { ElfFile } from '../../native/elf.js';
import { replaceLinkedDwarf } from '../../native/linked.js';
import type { DeliveryInPieces } from '../adapter.js';
import { withSymbols } from './symbols.js';

export function deliver(
  elf: ElfFile,
  { sections, symbols }: { sections: Map<string, Uint8Array>; symbols: ElfSymbol[] },
  separateDebug?: string,
): DeliveryInPieces {
  return replaceLinkedDwarf(elf, { existing: sections, added: [], replace: withSymbols(elf, symbols) }, separateDebug);
}
