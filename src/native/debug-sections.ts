import { inflateSync } from 'node:zlib';
import { ByteWriter } from '../../writer/bytes.js';
import { writeRelocation } from '../../writer/elf.js';
import { RELOCATION_SIZE } from '../read/elf/codec.js';
import { PROCESSORS } from '../read/elf/constants.js';
import { type ElfEdit, editElf, type NewSection } from './edit.js';
import { artifactCursor, artifactError, type ElfFile, type ElfSection, STT } from './elf.js';
import type { Pieces } from './pieces.js';

/** A section of native DWARF, as the translator gives it. */
export interface DebugSection {
  name: string;
  bytes: Uint8Array;
  /** The offsets of its 8-byte code addresses. */
  addressSites: ArrayLike<number>;
}

const ELFCOMPRESS_ZLIB = 1;
const COMPRESSION_HEADER_SIZE = 24;

/** DWARF sections, their relocations and GDB's index of them. */
export function isDebugSection({ name }: { name: string }): boolean {
  return /^(\.rela)?\.debug_/.test(name) || name === '.gdb_index';
}

export function inflateSection(name: string, data: Uint8Array): Uint8Array {
  const header = artifactCursor(data, name);
  if (header.u32() !== ELFCOMPRESS_ZLIB) {
    throw artifactError(`${name} is not compressed with zlib: run objcopy --decompress-debug-sections on the file`);
  }
  header.skip(4);
  const maxOutputLength = Math.max(1, header.u64());
  try {
    return new Uint8Array(inflateSync(data.subarray(COMPRESSION_HEADER_SIZE), { maxOutputLength }));
  } catch (error) {
    throw artifactError(`${name} cannot be inflated: ${(error as Error).message}`);
  }
}

export function readDebugSections(elf: ElfFile, except: string[] = []): Map<string, Uint8Array> {
  return elf.debugSections(inflateSection, except);
}

/** Moves each code address, an offset in `code`, out of the section and into a `.rela` section that follows it. */
function withRelocations(elf: ElfFile, section: DebugSection, code: ElfSection): NewSection[] {
  const { name, bytes, addressSites } = section;
  if (addressSites.length === 0) return [section];
  const candidates = elf.symbols.filter((symbol) => symbol.section === code.index);
  const base = candidates.find(({ type }) => type === STT.section) ?? candidates[0];
  if (!base) throw artifactError(`no symbol is defined in ${code.name}: compile with symbols, and do not strip them`);

  const type = PROCESSORS[elf.arch].absolute64;
  const cursor = artifactCursor(bytes, name);
  const entries = new ByteWriter(addressSites.length * RELOCATION_SIZE);
  for (const site of new Uint32Array(addressSites).sort()) {
    cursor.pos = site;
    writeRelocation(entries, site, type, base.index, cursor.u64() - base.value);
    // Some readers add what is in place to the addend, but LLVM reads this one section without relocating it.
    if (name !== '.debug_aranges') bytes.fill(0, site, site + 8);
  }
  return [
    { name, bytes },
    { name: `.rela${name}`, bytes: entries.view(), relocates: name },
  ];
}

/** The relocatable file with `sections`, which this changes, in place of its DWARF. Their addresses count from `code`. */
export function replaceObjectDwarf(
  elf: ElfFile,
  sections: readonly DebugSection[],
  code: ElfSection,
  edit: Pick<ElfEdit, 'loadOnly'> = {},
): Pieces {
  return editElf(elf, {
    ...edit,
    drop: isDebugSection,
    add: sections.flatMap((section) => withRelocations(elf, section, code)),
  });
}
