// The symbol table of a host file's outline.
import { ByteWriter } from '../../writer/bytes.js';
import { addString } from '../../writer/elf.js';
import type { ElfFile } from '../native/elf.js';
import { SYMBOL } from '../read/elf/codec.js';
import { SHF, SHN, STB, STT, STT_MASK } from '../read/elf/constants.js';
import { startsWith, writeHostName } from './host-names.js';

const prefixes = (...names: string[]): Uint8Array[] => names.map((name) => new TextEncoder().encode(name));
/** The debugger looks for these by their own names. */
const UNCHANGED = prefixes(
  '__jit_debug_descriptor\0',
  '__jit_debug_register_code\0',
  '_dl_debug_state\0',
  '_r_debug\0',
);
/** A backtrace ends at the first two. V8's builtins have no unwind tables, and tell where JavaScript runs. */
const LANDMARKS = prefixes('_start\0', 'main\0', 'Builtins_');
/** GDB takes 5 ms for each thousand symbols. */
const MANY_SYMBOLS = 5000;
/** Less than this between two functions is padding. */
const PADDING = 64;

function isAmong(candidates: Uint8Array[], names: Uint8Array, start: number): boolean {
  for (let i = 0; i < candidates.length; i++) if (startsWith(names, start, candidates[i])) return true;
  return false;
}

/** `symbols`, and one that has the string at `nameOffset` for each stretch of code between them. */
function withGapsNamed(elf: ElfFile, symbols: Uint8Array, nameOffset: number): Uint8Array {
  const fields = new DataView(symbols.buffer, symbols.byteOffset, symbols.length);
  const word = (at: number): number => Number(fields.getBigUint64(at, true));
  const ranges = Array.from({ length: symbols.length / SYMBOL.size }, (_, index) => {
    const start = word(index * SYMBOL.size + SYMBOL.at.value);
    return [start, start + word(index * SYMBOL.size + SYMBOL.at.size)];
  }).sort(([a], [b]) => a - b);
  const out = new ByteWriter().bytes(symbols);
  for (const [section, { flags, addr, size }] of elf.sections.entries()) {
    if (!(flags & SHF.execinstr)) continue;
    let value = addr;
    const limit = value + size;
    for (const [start, end] of [...ranges.filter(([start]) => value <= start && start < limit), [limit, limit]]) {
      const gap = { nameOffset, info: STB.global | STT.func, section, value: BigInt(value), size: start - value };
      if (gap.size >= PADDING) out.bytes(SYMBOL.encode(gap));
      value = Math.max(value, end);
    }
  }
  return out.view();
}

/**
 * The functions, renamed, in the room of the table that they came from. Given `commonName`, a file that has many of
 * them calls all but a few by that name.
 */
export function hostSymbols(elf: ElfFile, strings: ByteWriter, commonName?: string): Uint8Array {
  const section = elf.symbolTable ?? elf.section('.dynsym');
  if (!section) return new Uint8Array(SYMBOL.size);
  const table = section.data;
  const fields = new DataView(table.buffer, table.byteOffset, table.length);
  const names = elf.sections[section.link].data;
  const { info: infoAt, section: sectionAt } = SYMBOL.at;
  const entrySize = SYMBOL.size;
  const isBrief = commonName !== undefined && table.length > MANY_SYMBOLS * entrySize;
  let length = entrySize;
  for (let at = length; at + entrySize <= table.length; at += entrySize) {
    const start = fields.getUint32(at, true);
    const type = table[at + infoAt] & STT_MASK;
    const isUnchanged = isAmong(UNCHANGED, names, start);
    const isRenamed = type === STT.func && (!isBrief || isAmong(LANDMARKS, names, start));
    if (fields.getUint16(at + sectionAt, true) === SHN.undef || !(isUnchanged || isRenamed)) continue;
    for (let i = 0; i < entrySize; i += 4) fields.setInt32(length + i, fields.getInt32(at + i));
    fields.setUint32(length, strings.length, true);
    table[length + infoAt] = STB.global | type;
    length += entrySize;
    if (isUnchanged) strings.copy(names, start, names.indexOf(0, start) + 1);
    else writeHostName(strings, names, start);
  }
  const symbols = table.subarray(0, length);
  return isBrief ? withGapsNamed(elf, symbols, addString(strings, `host::${commonName}`)) : symbols;
}
